// A batch's page, with each job linked to its run. The server says what is on it.

import { coalesced, get } from "./api.js";
import { empty, fill, h, redraw, svg } from "./dom.js";
import { pill } from "./words.js";

const POLL_MS = 5000;

export class BatchPage {
  element = h("div.batch.stack");

  constructor(id) {
    const refresh = coalesced(async () => {
      const page = await get(`/batches/${id}/page`).catch((error) => {
        if (!this.element.firstChild) fill(this.element, empty("alert", "This batch cannot be shown", error.message));
        throw error;
      });
      redraw(this.element, page, draw);
    });
    this.timer = setInterval(() => document.hidden || refresh(), POLL_MS);
    refresh();
  }

  close() {
    clearInterval(this.timer);
  }
}

function draw({ title, notes, headlines, tables }) {
  document.title = `${title} · longdesk`;
  const headline = ({ label, value, note, tone }) => h(`div.card${tone ? `.${tone}` : ""}`, label, h("strong", value), h("small", note));
  return [h("header", h("h1", title), h("p.hint", notes.join(" "))), h("div.headlines", headlines.map(headline)), tables.map(table)];
}

function table({ title, header, rows, words, total }) {
  const look = (column) => (column < words ? ".words" : "");
  const head = h("tr", header.map((name, column) => h(`th${look(column)}`, { scope: "col" }, name)));
  const body = rows.map((row) => h("tr", row.map((cell, column) => h(`td${look(column)}`, content(cell)))));
  return h("section.card", h("h2.heading", title), h(`table.figures${total ? ".with-total" : ""}`, h("thead", head), h("tbody", body)));
}

function content(cell) {
  if (typeof cell === "string") return cell;
  if (cell.range) return range(cell.range);
  if (cell.run) return h("a", { href: `#/runs/${cell.run}`, "data-key": cell.run }, h("code", cell.text));
  return cell.tone ? pill([cell.text, cell.tone]) : [cell.text, cell.notes.map((note) => h("small", note))];
}

function range([low, rate, high]) {
  return svg(
    "svg",
    { class: "range", viewBox: "0 0 1 0.1", "aria-hidden": "true" },
    svg("path", { class: "track", d: "M0 .05H1" }),
    svg("path", { class: "interval", d: `M${low} .05H${high}` }),
    svg("circle", { cx: rate, cy: 0.05, r: 0.04 }),
  );
}
