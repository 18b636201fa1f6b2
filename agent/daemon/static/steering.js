// Everything with which the user steers a run: its buttons, its question and the message box.

import { download, post, showingErrors } from "./api.js";
import { Attachments } from "./attachments.js";
import { button, dialog, h, icon, iconButton, redraw } from "./dom.js";
import { contractTerms } from "./timeline.js";
import { sentenceCase, statusOf } from "./words.js";

const RESUMABLE = ["stopped", "interrupted", "failed"];

export class Steering {
  buttons = h("div.row.actions");
  banner = h("div.banner-slot", { "aria-live": "polite" });
  unread = h("ul.unread", { "aria-live": "polite" });
  attachments = new Attachments();
  input = h("textarea", { rows: 1, "aria-label": "Message", onkeydown: (event) => this.onKey(event) });
  attach = h("span", this.attachments.picker("Add files", { look: "bare" }));
  composer = h(
    "form.composer",
    { onsubmit: showingErrors((event) => this.send(event)) },
    this.unread,
    this.attachments.element,
    h("div.row", this.input, this.attach, iconButton("Send", "send", () => this.composer.requestSubmit())),
  );

  constructor(runId, stage, onSteered) {
    Object.assign(this, { runId, stage, onSteered });
    this.attachments.acceptDrops(this.composer);
  }

  async act(action, body) {
    await post(`/runs/${this.runId}/${action}`, body);
    this.onSteered();
  }

  action(label, action, options, body) {
    const onclick = async ({ currentTarget }) => {
      currentTarget.disabled = true;
      await this.act(action, body).finally(() => (currentTarget.disabled = false));
    };
    return button(label, showingErrors(onclick), options);
  }

  update(run) {
    this.run = run;
    const { status, live, paused, has_screen: hasScreen, reply, reason, choices, approval, planned } = run;
    const question = status === "waiting" && { text: reply, choices, approval, contract: planned };
    const { control } = this.stage.screen;
    redraw(this.buttons, [status, live, paused, hasScreen, control], () => this.drawButtons(run, control));
    redraw(this.banner, [status, question, reply, reason, approval && run.seq], () => (question ? this.drawQuestion(question) : this.drawEnding(run)));
    redraw(this.unread, run.unread, (texts) => texts.map((text) => h("li", h("span", text), h("small", "The manager reads this before the next round"))));
    this.attach.hidden = live;
    if (question) this.input.placeholder = question.approval ? "Or say what to do instead…" : "Type your answer…";
    else this.input.placeholder = live || status === "queued" ? "Send the manager a message…" : "Ask for a follow-up…";
  }

  drawButtons({ id, status, live, paused, has_screen: hasScreen }, control) {
    const report = showingErrors(() => download(`/runs/${id}/report`, `longdesk-${id}.html`));
    return [
      live && hasScreen && control === "none" && button("Take over", () => this.stage.takeOver(), { symbol: "pointer" }),
      status === "running" && !paused && control === "none" && this.action("Pause", "pause", { symbol: "pause" }),
      ((live && paused && control === "none") || RESUMABLE.includes(status)) && this.action("Resume", "resume", { symbol: "play", look: "primary" }),
      (live || status === "queued" || status === "waiting") && this.action("Stop", "stop", { symbol: "stop", look: "danger" }),
      !live && button("Report", report, { symbol: "download" }),
    ];
  }

  drawQuestion({ text, choices, approval, contract }) {
    const answers = approval
      ? [this.action("Approve", `approve?seen=${this.run.seq}`, { look: "primary", symbol: "check" }), button("Decline", () => this.decline())]
      : choices.map((choice) => this.action(choice, "messages", {}, { text: choice }));
    return h(
      "section.banner.warn",
      icon("question"),
      h(
        "div",
        h("h2", approval ? "This step needs your approval" : "The manager has a question"),
        h("p.prose", contract?.goal ?? text),
        contract && contractTerms(contract),
        h("div.row", answers, !approval && button(choices.length ? "Another answer" : "Answer", () => this.input.focus(), { look: choices.length ? "plain" : "primary" })),
      ),
    );
  }

  decline() {
    this.input.value ||= "No, do not do that. ";
    this.input.focus();
  }

  drawEnding({ status, reply, reason, checked }) {
    if (status === "running" || status === "queued") return null;
    const [label, tone] = statusOf({ status });
    const done = checked ? "Done, and checked" : "Said done, with no audit";
    const text = status === "interrupted" ? "Its process ended before the run did. Nothing is lost: resume it to carry on." : reply;
    return h(
      `section.banner.${tone}`,
      icon(status === "done" ? "check" : status === "stopped" ? "stop" : "alert"),
      h(
        "div",
        h("h2", status === "done" ? done : label, reason && `: ${sentenceCase(reason).toLowerCase()}`),
        h("p.prose", { tabindex: 0 }, text),
        status === "exhausted" && h("div.row", button("Resume with more", () => this.askForBudget(), { look: "primary" })),
      ),
    );
  }

  askForBudget() {
    const { rounds, cost_usd: cost, tokens } = this.run.budget;
    const limits = [["max_rounds", "Most rounds", rounds, 1], ["max_cost", "Most cost in USD", cost, "any"], ["max_tokens", "Most tokens", tokens, 1]];
    const fields = limits.map(([name, label, value, step]) => value && h("label.field", h("span", label), h("input", { name, value, step, type: "number", required: true })));
    const onsubmit = showingErrors(async (event) => {
      event.preventDefault();
      await this.act("resume", Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, Number(value)])));
      box.close();
    });
    const box = dialog("small", "Raise the budget", h("form.stack", { onsubmit }, fields, h("button.button.primary", "Resume")));
  }

  onKey(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    this.composer.requestSubmit();
  }

  async send(event) {
    event.preventDefault();
    if (!this.input.value.trim() || this.input.readOnly) return;
    this.input.readOnly = true;
    try {
      await this.act("messages", { text: this.input.value, inputs: await this.attachments.encoded() });
    } finally {
      this.input.readOnly = false;
    }
    this.input.value = "";
    this.attachments.clear();
  }
}
