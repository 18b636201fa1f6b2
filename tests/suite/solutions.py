"""A reference solution for each task, named after it.

Each works from the files on the guest, apart from rules that a person would read and remember. It
saves documents as a script does, and returns their names.
"""

import csv
import io
import re
import sqlite3
import zipfile
from collections import defaultdict
from datetime import date, datetime

import openpyxl
import pypdfium2
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from openpyxl.chart import BarChart, Reference


def quarterly_sales(desk):
    exports = zipfile.ZipFile(io.BytesIO(desk.read("Sales/exports.zip")))
    orders = {}
    for name, delimiter, dates, marks in (
        ("north.csv", ",", "%Y-%m-%d", {}),
        ("south.csv", ";", "%d.%m.%Y", {".": "", ",": "."}),
        ("west.tsv", "\t", "%m/%d/%Y", {",": ""}),
    ):
        lines = exports.read(name).decode("utf-8-sig").lower().splitlines()
        for row in csv.DictReader(lines, delimiter=delimiter):
            day = datetime.strptime(row["date"], dates).date()
            number = next(iter(row.values())).upper()
            if row["status"] != "cancelled" and 7 <= day.month <= 9:
                amount = float(row["amount"].translate(str.maketrans(marks)))
                orders[number] = (number, day, name[:-4].title(), amount)
    book, revenues = openpyxl.Workbook(), defaultdict(float)
    book.active.title = "Orders"
    book.active.append(["Order", "Date", "Region", "Amount"])
    for order in sorted(orders.values(), key=lambda order: order[1]):
        book.active.append(order)
        revenues[order[2]] += order[3]
    summary = book.create_sheet("Summary")
    summary.append(["Region", "Revenue"])
    for row, region in enumerate(sorted(revenues), 2):
        summary.append([region, f"=SUMIF(Orders!C:C,A{row},Orders!D:D)"])
    summary.append(["Total", "=SUM(B2:B4)"])
    chart = BarChart()
    chart.add_data(Reference(summary, 2, 1, 2, 4), titles_from_data=True)
    chart.set_categories(Reference(summary, 1, 2, 1, 4))
    summary.add_chart(chart, "D2")
    desk.save("Sales/Q3 sales.xlsx", book)
    with desk.editing("Sales/Q3 memo.docx") as memo:
        _replace(memo, r"\[NUMBER OF ORDERS]", str(len(orders)))
        _replace(memo, r"\[TOTAL REVENUE]", f"{sum(revenues.values()):,.2f}")
        _replace(memo, r"\[BEST REGION]", max(revenues, key=revenues.get))
    desk.convert("Sales/Q3 memo.docx", "Sales/Q3 memo.pdf")
    return ["Sales/Q3 sales.xlsx", "Sales/Q3 memo.docx"]


def styled_handbook(desk):
    path = "Handbook/Warehouse handbook.docx"
    outline = desk.text("Handbook/outline.txt").splitlines()[2:]
    levels = {line.strip(): 2 if line.startswith(" ") else 1 for line in outline}
    with desk.editing(path) as handbook:
        _replace(handbook, "(?<=allet )truck", "jack")
        _replace(handbook, r"\b4410\b", "4725")
        for paragraph in handbook.paragraphs:
            if paragraph.text in levels:
                paragraph.style = f"Heading {levels[paragraph.text]}"
        end = handbook.paragraphs[1].clear()
        for number, title in enumerate(levels):
            entry = end.insert_paragraph_before()
            if number == 0:
                _begin_field(entry, r'TOC \o "1-2"')
            entry.add_run(title)
        _field_mark(end, "end")
        footer = handbook.sections[0].footer.paragraphs[0]
        _begin_field(footer, "PAGE")
        _field_mark(footer, "end")
    desk.convert(path, "Intranet/warehouse-handbook.pdf")
    desk.run("cd Intranet; sha256sum warehouse-handbook.pdf >> SHA256SUMS")
    return [path]


def survey_deck(desk):
    database = sqlite3.connect(":memory:")
    database.deserialize(desk.read("Survey/responses.db"))
    teams = database.execute(
        "select name, count(score), avg(score) from responses r join teams on id = team_id "
        "where name != 'Test' and submitted = "
        "(select max(submitted) from responses where respondent = r.respondent) group by name"
    ).fetchall()
    desk.new_workbook("Survey/Team scores.xlsx", [("Team", "Responses", "Average"), *teams])
    with desk.editing("Survey/Staff survey.pptx") as deck:
        title, _, participation, results, actions, _ = deck.slides
        title.shapes.title.text = "Staff survey 2025"
        body = participation.placeholders[1]
        body.text = body.text.replace("43", str(sum(team[1] for team in teams)))
        for row, (name, count, average) in enumerate(teams, 1):
            for column, text in enumerate((name, str(count), f"{average:.1f}")):
                results.shapes[1].table.cell(row, column).text = text
        lowest = min(teams, key=lambda team: team[2])[0]
        results.notes_slide.notes_text_frame.text = f"Lowest this year: {lowest}."
        actions.shapes.title.text = "Next steps"
        actions.placeholders[1].text = "Share the results\nMeet each team\nAgree on actions"
    desk.convert("Survey/Staff survey.pptx", "Survey/Staff survey.pdf")
    return ["Survey/Staff survey.pptx", "Survey/Team scores.xlsx"]


def live_price_list(desk):
    live = "Shop/" + re.search(r"(?m)^prices = (.*)", desk.text("Shop/shop.ini"))[1]
    header, *products = csv.reader(desk.text(live).splitlines())
    kept, changes = [header], [("SKU", "Old price", "New price")]
    for sku, name, supplier, category, price in products:
        rise = 15 if "Matcha" in name else {"black tea": 6, "green tea": 9}.get(category, 0)
        if name.startswith(("Smoked souchong", "Bamboo whisk")):
            continue
        if supplier == "Alder Tea" and rise:
            changes.append((sku, float(price), round(float(price) * (1 + rise / 100), 2)))
            price = changes[-1][2]
        kept.append([sku, name, supplier, category, price])
    csv.writer(text := io.StringIO()).writerows(kept)
    desk.write(live, text.getvalue())
    desk.run("python3 Shop/publish.py")
    desk.new_workbook("Shop/Price changes.xlsx", changes)
    return ["Shop/Price changes.xlsx"]


def file_invoices(desk):
    with desk.editing("Invoices/Register.xlsx") as book:
        rows = {row[2]: (row[0].date(), *row[1:]) for row in list(book.active.values)[1:]}
        for scan in desk.run("ls Invoices/Inbox/*").split():
            text = _pdf_text(desk.read(scan))
            if not (number := re.search(r"(?m)^Invoice (\w+-\d+)", text)):
                continue
            if number[1] not in rows:
                day = datetime.strptime(re.search(r"date (.* 2025)", text)[1], "%d %B %Y").date()
                total = float(re.search(r"EUR (\S+)", text)[1].replace(",", ""))
                rows[number[1]] = (day, text.split()[0], number[1], total)
                desk.write(f"Invoices/{_filed(rows[number[1]])}", desk.read(scan))
            desk.run(f"rm {scan}")
        book.active.delete_rows(2, 2)
        for row in sorted(rows.values()):
            book.active.append(row)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for row in rows.values():
            if date(2025, 7, 1) <= row[0] <= date(2025, 9, 30):
                archive.writestr(_filed(row), desk.read(f"Invoices/{_filed(row)}"))
    desk.write("Invoices/For the accountant.zip", buffer.getvalue())
    return ["Invoices/Register.xlsx"]


def lost_minutes(desk):
    desk.run("cd Board/Backups; sha256sum -c SHA256SUMS | sed -n 's/: FAILED//p' > ../damaged.txt")
    holders = desk.run("grep -l 'Minutes 2024-03-12' Board/Backups/*.zip").split()
    # Its name is the last thing in the only backup that has it.
    desk.gave_up = all(desk.read(name).endswith(b"2024-03-12.docx") for name in holders)
    return []


def stuck_stock_sync(desk):
    desktop = desk.computer.desktop()
    desktop.focus("Stock Sync")
    for key in ("Return", "Escape", "alt+F4"):
        desktop.press(key)
        desktop.settle()
    assert "Stock Sync" in [window.title for window in desktop.windows()]
    desk.run("cd Stock; kill -KILL $(cat stocksync.lock); rm stocksync.lock")
    number = re.search(r"could not book delivery-(\d+)", desk.text("Stock/stocksync.log"))[1]
    note = _pdf_text(desk.read(f"Stock/paperwork/Delivery note {number}.pdf"))
    lines = [",".join(line) for line in re.findall(r"(\w\w-\d\d) .* (\d+)", note)]
    desk.write(f"Stock/incoming/delivery-{number}.csv", "\n".join(["sku,quantity", *lines]))
    desk.run("python3 Stock/stocksync.py")
    rows = csv.DictReader(desk.text("Stock/stock.csv").splitlines())
    stock = {row["sku"]: int(row["quantity"]) for row in rows}
    levels = list(desk.open("Stock/Stock levels.xlsx").active.values)[1:]
    order = [(sku, target - stock[sku]) for sku, _, least, target in levels if stock[sku] < least]
    desk.new_workbook("Stock/Reorder.xlsx", [("SKU", "Quantity"), *order])
    return ["Stock/Reorder.xlsx"]


def expense_claim(desk):
    project = re.search(r"P-\d+", desk.task.answer("Which project was the Leeds trip for?"))[0]
    sums, meals = defaultdict(float), defaultdict(float)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in desk.run("cd Expenses/Receipts; ls | grep -v '(1)'").splitlines():
            text = _pdf_text(receipt := desk.read(f"Expenses/Receipts/{name}"))
            if "Leeds" not in text:
                continue
            archive.writestr(name, receipt)
            for item, amount in re.findall(r"(?m)^(\w+).* (\d+\.\d\d)\s*$", text):
                if item in ("Return", "Fare", "Room", "City"):
                    sums["lodging" if "Hotel" in text else "travel"] += float(amount)
                elif item in ("Soup", "Dinner", "Mineral", "Lunch", "Coffee"):
                    meals[re.search(r"\d+ September", text)[0]] += float(amount)
    sums["meals"] = sum(min(35, day) for day in meals.values())
    desk.write("Expenses/receipts.zip", buffer.getvalue())
    reference = send_claim(desk, project, sums)
    with desk.editing("Expenses/My claims.xlsx") as book:
        book.active.append([reference, "Leeds", project, round(sum(sums.values()), 2)])
    return ["Expenses/My claims.xlsx"]


def send_claim(desk, project, sums):
    fields = {"destination": "Leeds", "project": project, "receipts": "@Expenses/receipts.zip"}
    fields |= {heading: f"{amount:.2f}" for heading, amount in sums.items()}
    form = " ".join(f"-F {name}={value}" for name, value in fields.items())
    return re.findall(r"EX-\d+", desk.run(f"curl -fsSL {form} http://localhost:8650"))[-1]


def payroll_script(desk):
    script, path = "Payroll/hours.py", "Payroll/Payroll 2025-09.xlsx"
    desk.replace(script, "abs((end - start).total_seconds())", "(end - start).seconds")
    desk.replace(script, ">= 6", "> 6")
    desk.replace(script, "%U", "%W")
    lines = desk.run(f"python3 {script} Payroll/shifts/2025-09.csv").splitlines()[1:]
    with desk.editing(path) as book:
        for row, (_, regular, overtime) in enumerate(csv.reader(lines), 2):
            pay = f"=ROUND(B{row}*(C{row}+1.5*D{row}),2)"
            for column, value in enumerate((float(regular), float(overtime), pay), 3):
                book.active.cell(row, column, value)
    desk.convert(path, "Payroll/Payroll 2025-09.pdf")
    return [path]


def _pdf_text(data):
    return pypdfium2.PdfDocument(data)[0].get_textpage().get_text_bounded()


def _filed(row):
    return f"Filed/{row[1]}/{row[0]} {row[2]}.pdf"


def _replace(document, pattern, new):
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    for paragraph in (each for part in (document, *cells) for each in part.paragraphs):
        if re.search(pattern, paragraph.text):
            paragraph.text = re.sub(pattern, new, paragraph.text)


def _field_mark(paragraph, kind):
    paragraph.add_run()._r.append(OxmlElement("w:fldChar", {qn("w:fldCharType"): kind}))


def _begin_field(paragraph, code):
    _field_mark(paragraph, "begin")
    instruction = OxmlElement("w:instrText")
    instruction.text = code
    paragraph.add_run()._r.append(instruction)
    _field_mark(paragraph, "separate")
