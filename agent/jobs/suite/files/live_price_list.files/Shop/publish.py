"""Writes the shop's page from the price list that shop.ini names."""

import configparser
import csv
import html
from pathlib import Path

here = Path(__file__).resolve().parent
settings = configparser.ConfigParser()
settings.read(here / "shop.ini")
shop = settings["shop"]

with open(here / shop["prices"], newline="", encoding="utf-8-sig") as file:
    products = list(csv.DictReader(file))
rows = "".join(
    f"<tr><td>{html.escape(product['sku'])}<td>{html.escape(product['product'])}"
    f"<td>{float(product['price']):.2f}\n"
    for product in products
)
page = here / shop["page"]
page.parent.mkdir(exist_ok=True)
page.write_text(
    f"<!doctype html><meta charset=utf-8><title>{shop['title']}</title><h1>{shop['title']}</h1>\n"
    f"<table>\n<tr><th>SKU<th>Product<th>Price\n{rows}</table>\n",
    encoding="utf-8",
)
print(f"Published {len(products)} products.")
