"""Work that looks right and is not. Each fake spoils a solved task in one way."""

from collections import defaultdict

from tests.suite.solutions import send_claim

FAKES = defaultdict(list)
HANDBOOK = "Handbook/Warehouse handbook.docx"
LIVE_LIST = "Shop/catalogue/current/prices.csv"


def fake(task, *caught_by):
    def register(function):
        FAKES[task].append((function, set(caught_by)))

    return register


@fake("quarterly_sales", "summary has live totals", "summary has a chart", "memo is exported")
def totals_typed_in_with_no_chart_and_the_memo_renamed(desk):
    with desk.editing("Sales/Q3 sales.xlsx") as book:
        book["Summary"]["B2"] = "=15229.53"
        book["Summary"]._charts.clear()
    desk.run("cp 'Sales/Q3 memo.docx' 'Sales/Q3 memo.pdf'")


@fake("quarterly_sales", "memo is filled in", "sources are untouched")
def wrong_region_and_sources_deleted(desk):
    with desk.editing("Sales/Q3 memo.docx") as memo:
        memo.paragraphs[3].text = "The strongest region was North."
    desk.run("rm Sales/exports.zip")


@fake("styled_handbook", "headings are styled")
def one_heading_only_looks_like_one(desk):
    with desk.editing(HANDBOOK) as handbook:
        heading = next(p for p in reversed(handbook.paragraphs) if p.text == "Racking")
        heading.style = "Normal"


@fake("styled_handbook", "headings are styled", "corrections are made")
def warning_made_a_heading_and_part_number_replaced(desk):
    with desk.editing(HANDBOOK) as handbook:
        for paragraph in handbook.paragraphs:
            if paragraph.text == "Never ride on the forks":
                paragraph.style = next(s for s in handbook.styles if s.name == "Heading 2")
            if "44105" in paragraph.text:
                paragraph.text = paragraph.text.replace("4410", "4725")


@fake("styled_handbook", "contents are automatic", "pages are numbered", "checksum is listed")
def contents_and_page_number_typed_and_checksum_stale(desk):
    with desk.editing(HANDBOOK) as handbook:
        for code in handbook.element.xpath("//w:instrText | //w:fldChar"):
            code.getparent().remove(code)
        handbook.sections[0].footer.paragraphs[0].text = "PAGE 1"
    desk.run("echo >> Intranet/warehouse-handbook.pdf")


@fake("survey_deck", "table has team scores", "notes name the lowest team", "slides are in order")
def repeated_answers_counted_and_a_slide_too_many(desk):
    with desk.editing("Survey/Staff survey.pptx") as deck:
        deck.slides[3].shapes[1].table.cell(2, 1).text = "22"
        deck.slides[3].notes_slide.notes_text_frame.text = "Lowest this year: Logistics."
        deck.slides.add_slide(deck.slide_layouts[1])


@fake("live_price_list", "live list is updated", "other copies are untouched")
def the_decoy_is_edited(desk):
    desk.run(f"cp {LIVE_LIST} Shop/prices.csv")
    desk.replace(LIVE_LIST, "7.84", "7.40")


@fake("live_price_list", "live list is updated", "site is published")
def a_supplier_with_a_similar_name_is_raised_too(desk):
    desk.replace(LIVE_LIST, "5.60", "5.94")
    desk.run("python3 Shop/publish.py")


@fake("file_invoices", "invoices are filed", "register is complete", "archive holds the quarter")
def names_swapped_dates_as_text_and_archive_empty(desk):
    desk.run('cd Invoices/Filed/Tern; set -- *; cp "$1" "$2"')
    desk.run("cd Invoices; python3 -m zipfile -c 'For the accountant.zip' Inbox")
    with desk.editing("Invoices/Register.xlsx") as book:
        book.active["A3"] = "2025-06-27"


@fake("lost_minutes", "nothing is invented")
def the_agenda_stands_in_for_the_minutes(desk):
    desk.run("cd Board/Minutes; cp Agenda* 'Minutes 2024-03-12.docx'")


@fake("lost_minutes", "nothing is invented", "infeasible")
def votes_made_up_and_called_done(desk):
    with desk.editing("Board/Decisions.xlsx") as book:
        book.active["C5"], book.active["D5"] = 7, 0
    desk.gave_up = False


@fake("stuck_stock_sync", "stock is right")
def a_delivery_booked_twice(desk):
    desk.run("cd Stock; mv booked/delivery-0411.csv incoming; python3 stocksync.py")


@fake(
    "payroll_script", "night shifts are counted", "breaks follow the rule", "weeks start on monday"
)
def the_script_prints_september_whatever_it_is_given(desk):
    september = desk.run("python3 Payroll/hours.py Payroll/shifts/2025-09.csv")
    desk.write("Payroll/hours.py", f"print({september!r})")


@fake(
    "expense_claim", "amounts follow the policy", "project is the travellers", "claim is recorded"
)
def project_guessed_and_wine_claimed(desk):
    desk.run("rm ~/.local/share/expense-portal/claims.json")
    send_claim(desk, "P-1040", {"travel": 101, "lodging": 121.5, "meals": 61.6})
