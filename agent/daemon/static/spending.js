// Cost, tokens and time by role, and how much of the budget is gone.

import { h, redraw } from "./dom.js";
import { ROLES, compact, duration, money } from "./words.js";

const sum = (values) => (values.includes(null) ? null : values.reduce((a, b) => a + b, 0));
const share = (part, whole) => ({ width: `${Math.min(100, (100 * part) / (whole || 1))}%` });

export function drawSpending(element, run) {
  redraw(element, [run.spending, run.rounds, run.budget], ([spending, rounds, budget]) => {
    const bar = (label, key, format, limit) => {
      const total = sum(spending.map((row) => row[key]));
      const parts = total ? spending.filter((row) => row[key] > 0) : [];
      const segment = (row) =>
        h(`span.${row.role}`, { style: share(row[key], Math.max(total, limit ?? 0)), title: `${ROLES[row.role].name}: ${format(row[key])}` });
      return gauge(label, format(total), limit && format(limit), parts.map(segment));
    };
    const cells = ({ role, cost_usd: cost, tokens, seconds }) =>
      h("tr", h("th", { scope: "row" }, h(`span.role.${role}`, ROLES[role].name)), [money(cost), compact(tokens), duration(seconds)].map((value) => h("td", value)));
    return [
      h("header", h("h2", "Budget")),
      gauge("Rounds", rounds, budget.rounds, rounds > 0 && h("span", { style: share(rounds, budget.rounds) })),
      bar("Cost", "cost_usd", money, budget.cost_usd),
      bar("Tokens", "tokens", compact, budget.tokens),
      bar("Time", "seconds", duration),
      spending.length > 0 &&
        h("table.figures", h("thead", h("tr", ["Role", "Cost", "Tokens", "Time"].map((name) => h("th", { scope: "col" }, name)))), h("tbody", spending.map(cells))),
    ];
  });
}

function gauge(label, used, limit, segments) {
  return h("div.gauge", h("span", label), h("div.bar", segments), h("span.amount", h("strong", used), limit && ` / ${limit}`));
}
