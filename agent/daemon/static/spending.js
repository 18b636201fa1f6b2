// Cost, tokens and time by role, and how much of the budget is gone.

import { h, redraw } from "./dom.js";
import { compact, duration, money } from "./words.js";

const sum = (values) => (values.includes(null) ? null : values.reduce((a, b) => a + b, 0));
const share = (part, whole) => ({ width: `${Math.min(100, (100 * part) / (whole || 1))}%` });

const MEASURES = [
  ["Cost", "cost_usd", money],
  ["Tokens", "tokens", compact],
  ["Time", "seconds", duration],
];

export function drawSpending(element, run) {
  redraw(element, [run.spending, run.rounds, run.budget], ([spending, rounds, budget]) => {
    const total = (key) => sum(spending.map((row) => row[key]));
    const againstBudget = ([label, key, format]) => {
      const parts = spending.filter((row) => row[key] > 0).map((row) => h(`span.${run.roles[row.role].look}`, { style: share(row[key], budget[key]) }));
      return gauge(label, format(total(key)), format(budget[key]), parts);
    };
    const cell = (row, [, key, format]) => h("td", format(row[key]), h("div.bar", h("span", { style: share(row[key], total(key)) })));
    const line = (row) => h(`tr.${run.roles[row.role].look}`, h("th", { scope: "row" }, h("span.role", run.roles[row.role].title)), MEASURES.map((measure) => cell(row, measure)));
    const headings = ["By role", ...MEASURES.map(([label]) => label)].map((label) => h("th", { scope: "col" }, label));
    return [
      h("header", h("h2", "Budget"), h("span.count", `${duration(total("seconds"))} of work`)),
      gauge("Rounds", rounds, budget.rounds, rounds > 0 && h("span", { style: share(rounds, budget.rounds) })),
      MEASURES.filter(([, key]) => key in budget).map(againstBudget),
      spending.length > 0 && h("table.figures.shares", h("thead", h("tr", headings)), h("tbody", spending.map(line))),
    ];
  });
}

function gauge(label, used, limit, segments) {
  return h("div.gauge", h("span", label), h("div.bar", segments), h("span.amount", h("strong", used), ` / ${limit}`));
}
