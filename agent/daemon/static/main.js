// The frame of the page: the list of runs, and the view that the address asks for.

import { coalesced, connection, get, getIfChanged } from "./api.js";
import { BatchPage } from "./batch.js";
import { button, empty, fill, h, iconButton, redraw, toasts } from "./dom.js";
import { NewTask } from "./new-task.js";
import { RunPage } from "./run.js";
import { moment, statusOf } from "./words.js";

const LIST_POLL_MS = 3000;
const LISTED_AT_ONCE = 50;
const LISTED_BATCHES = 5;

const list = h("ul.runs");
const main = h("main", { tabindex: -1 });
const outage = h("div.outage", { role: "alert", hidden: true });
let runs = null;
let batches = [];
let listTag = null;
let listed = LISTED_AT_ONCE;
let view = null;
let locked = false;

const addressed = () => location.hash.match(/^#\/(runs|batches)\/([\w-]+)$/)?.slice(1) ?? [];

function drawList() {
  redraw(list, { runs, batches, open: addressed()[1] }, ({ open }) => [
    batches.length > 0 && [
      h("li", h("h2", "Batches")),
      batches.map(({ id, title }) => h("li", link("batches", id, open, h("span.task", title)))),
      h("li", h("h2", "Runs")),
    ],
    runs?.length === 0 && h("li.hint", "Your runs will be listed here."),
    runs?.map((run) => runLink(run, open)),
    runs?.length >= listed && h("li", h("button.hint", { onclick: listMore }, "Show older runs")),
  ]);
}

function listMore() {
  listed += LISTED_AT_ONCE;
  refreshList();
}

function runLink(run, open) {
  const [label, tone] = statusOf(run);
  const meta = h("span.meta", h(`span.spot.${tone}`), label, h("time", moment(run.created)));
  return h("li", link("runs", run.id, open, h("span.task", run.task), meta));
}

function link(kind, id, open, ...content) {
  return h("a", { href: `#/${kind}/${id}`, "data-key": id, "aria-current": id === open && "page" }, content);
}

const refreshList = coalesced(async () => {
  const answer = await getIfChanged(`/runs?limit=${listed}`, listTag);
  if (!answer) return;
  listTag = answer.tag;
  runs = answer.value.map(({ id, task, status, paused, created }) => ({ id, task: task.slice(0, 200), status, paused, created }));
  drawList();
  if (!view) route();
  batches = (await get("/batches")).slice(0, LISTED_BATCHES).map(({ id, title }) => ({ id, title }));
  drawList();
});

function route() {
  if (!location.hash && runs === null) return;
  if (!location.hash && runs.length) history.replaceState(null, "", `#/runs/${runs[0].id}`);
  view?.close();
  const [kind, id] = addressed();
  if (kind === "batches") view = new BatchPage(id);
  else view = id ? new RunPage(id, refreshList) : new NewTask(refreshList);
  fill(main, view.element);
  main.scrollTo(0, 0);
  main.querySelector("[name=task]")?.focus();
  document.body.classList.remove("listing");
  drawList();
}

function showConnection({ detail: state }) {
  outage.hidden = state === "connected" || runs === null;
  redraw(outage, state, () =>
    state === "locked"
      ? ["This link is out of date. ", h("code", "longdesk serve"), " prints a new one."]
      : ["Not connected. A live view closes when its run ends; ", h("code", "longdesk serve"), " shows every run."],
  );
  if (state === "locked" && runs === null && !locked) {
    view?.close();
    view = null;
    fill(main, empty("alert", "This page needs its link", "Open the link that ", h("code", "longdesk serve"), " or ", h("code", "longdesk run"), " printed. It carries the token."));
  }
  locked = state === "locked";
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = dark ? "light" : "dark"));
}

const newTask = () => (location.hash = "#/new");

function onShortcut(event) {
  const typing = event.target.closest("input:not([type=range]), textarea, canvas, dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = { n: newTask, m: () => main.querySelector("textarea")?.focus() }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

if (localStorage.getItem("theme")) document.documentElement.dataset.theme = localStorage.getItem("theme");
fill(
  document.body,
  button("Skip to the run", () => main.focus(), { look: "skip" }),
  h(
    "nav.sidebar",
    { "aria-label": "Runs" },
    h(
      "header",
      h("img", { src: "/static/logo.svg", alt: "" }),
      h("strong", "longdesk"),
      iconButton("Switch between light and dark", "theme", switchTheme),
      h("span.narrow-only", iconButton("Show the runs", "menu", () => document.body.classList.toggle("listing"))),
    ),
    button("New task", newTask, { symbol: "plus", "aria-keyshortcuts": "n" }),
    list,
  ),
  h("div.content", outage, main),
  toasts,
);
connection.addEventListener("change", showConnection);
addEventListener("hashchange", route);
addEventListener("keydown", onShortcut);
setInterval(() => document.hidden || refreshList(), LIST_POLL_MS);
refreshList();
route();
