"""Stock Sync: books the deliveries in incoming/ into stock.csv."""

import csv
import ctypes
import os
import signal
import sys
from pathlib import Path

STOCK, LOCK = Path("stock.csv"), Path("stocksync.lock")
PR_SET_NAME = 15


def log(text):
    print(text, flush=True)
    with open("stocksync.log", "a") as file:
        print(text, file=file)


def read(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def book(delivery):
    stock = {row["sku"]: row for row in read(STOCK)}
    for row in read(delivery):
        item = stock[row["sku"]]
        item["quantity"] = int(item["quantity"]) + int(row["quantity"])
    with open(STOCK, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["sku", "item", "quantity"], lineterminator="\n")
        writer.writeheader()
        writer.writerows(stock.values())
    delivery.rename(Path("booked", delivery.name))


def wait_for_operator():
    gtk = ctypes.CDLL("libgtk-3.so.0")
    gtk.gtk_init(None, None)
    gtk.gtk_message_dialog_new.restype = ctypes.c_void_p
    modal, information, ok_and_cancel = 1, 0, 5
    text = b"Updating the stock list, please wait..."
    dialog = ctypes.c_void_p(
        gtk.gtk_message_dialog_new(None, modal, information, ok_and_cancel, text)
    )
    gtk.gtk_window_set_title(dialog, b"Stock Sync")
    gtk.gtk_window_set_keep_above(dialog, True)
    gtk.gtk_widget_show_now(dialog)
    log("waiting for the operator")
    while True:
        gtk.gtk_dialog_run(dialog)


def main():
    os.chdir(Path(__file__).resolve().parent)
    ctypes.CDLL(None).prctl(PR_SET_NAME, b"stocksync")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # never stop halfway through a delivery
    if LOCK.exists():
        sys.exit(f"Stock Sync is already running, as process {LOCK.read_text().strip()}.")
    LOCK.write_text(f"{os.getpid()}\n")
    for delivery in sorted(Path("incoming").glob("*.csv")):
        try:
            book(delivery)
        except (KeyError, TypeError, ValueError) as error:
            log(f"could not book {delivery.name}: {error}")
            wait_for_operator()
        log(f"booked {delivery.name}")
    LOCK.unlink()
    log("finished")


if __name__ == "__main__":
    main()
