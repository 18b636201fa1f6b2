// The scores of one batch of jobs, each linked to its run.

import { coalesced, get } from "./api.js";
import { empty, fill, h, redraw } from "./dom.js";
import { duration, money, pill } from "./words.js";

const POLL_MS = 5000;

const percent = (fraction) => (fraction == null ? "–" : `${(100 * fraction).toFixed(1)}%`);

export class BatchPage {
  element = h("div.run.batch.stack");

  constructor(id) {
    const refresh = coalesced(async () => {
      const summary = await get(`/batches/${id}`).catch((error) => {
        if (!this.element.firstChild) fill(this.element, empty("alert", "This batch cannot be shown", error.message));
        throw error;
      });
      redraw(this.element, summary, draw);
      if (summary.total.unfinished === 0) this.close();
    });
    this.timer = setInterval(() => document.hidden || refresh(), POLL_MS);
    refresh();
  }

  close() {
    clearInterval(this.timer);
  }
}

function draw({ title, model, folder, total, domains, results }) {
  document.title = `${title} · longdesk`;
  const figure = (label, value, note) => h("div.card.panel", h("h4", label), h("strong", value), h("small", note));
  return [
    h("header", h("h1", title), h("p.facts", h("span", model), h("code", folder))),
    h(
      "div.fields.headline",
      figure("Success rate", percent(total.success_rate), total.interval && `95% interval ${total.interval.map(percent).join(" to ")}`),
      figure("Finished", `${total.jobs - total.unfinished} of ${total.jobs}`, `${total.errors} with an error`),
      figure("Wrongly said done", total.false_done, `of ${total.said_done} that said done`),
      figure("Cost", money(total.cost_usd), duration(total.seconds)),
    ),
    table(
      ["Domain", "Jobs", "Passed", "Success rate", "Cost"],
      Object.entries(domains).map(([name, tally]) => [name, tally.jobs, tally.passed, percent(tally.success_rate), money(tally.cost_usd)]),
    ),
    table(["Task", "The run said", "Rounds", "Time", "Score"], results.map(jobRow)),
  ];
}

function jobRow({ domain, id, run, state, status, error, rounds, seconds, score }) {
  const name = `${domain}/${id}`;
  const mark = state === "scored" ? [score.toFixed(2), score > 0.99 ? "good" : score > 0 ? "warn" : "bad"] : [state, state === "error" ? "bad" : "neutral"];
  return [run ? h("a", { href: `#/runs/${run}` }, name) : name, status, rounds, duration(seconds), h("span", { title: error }, pill(mark))];
}

function table(headings, rows) {
  const head = h("thead", h("tr", headings.map((text) => h("th", { scope: "col" }, text))));
  return h("div.card.panel", h("table.figures", head, h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell)))))));
}
