// The form that starts a task.

import { get, post } from "./api.js";
import { Attachments } from "./attachments.js";
import { fill, h, icon } from "./dom.js";

const MODELS = ["claude-code", "codex"];

const field = (label, name, attributes = {}, tag = "input") =>
  h("label.field", h("span", label), h(tag, { name, autocomplete: "off", spellcheck: "false", ...attributes }));

const toggle = (label, name, hint) =>
  h("label.toggle", h("input", { type: "checkbox", name }), h("span", h("strong", label), h("small", hint)));

const suggestions = (id, values) => h("datalist", { id }, values.map((value) => h("option", { value })));

export class NewTask {
  attachments = new Attachments();
  problem = h("p.problem", { role: "alert" });
  start = h("button.button.primary", "Start task", icon("chevron"));

  constructor(onStarted) {
    this.onStarted = onStarted;
    this.element = h(
      "form.new-task",
      { onsubmit: (event) => this.submit(event) },
      h("h1", "What should get done?"),
      h("p.lede", "longdesk works in rounds, has each one audited, and says done only about what it has checked."),
      this.taskBox(),
      this.settings(),
      this.problem,
      h("footer", h("small", h("kbd", "Ctrl"), " + ", h("kbd", "Enter")), this.start),
    );
    this.attachments.acceptDrops(this.element);
    document.title = "New task · longdesk";
    get("/defaults").then((defaults) => this.showDefaults(defaults), console.warn);
    get("/machines").then((examples) => this.element.append(suggestions("machines", examples)), console.warn);
  }

  taskBox() {
    const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && this.element.requestSubmit();
    const placeholder = "Merge the CSV files in the sales folder, total the sales by region, and save report.xlsx";
    return h(
      "div.card.task-box",
      h("textarea", { name: "task", "aria-label": "Task", rows: 5, required: true, placeholder, onkeydown }),
      this.attachments.element,
      h("div.row", this.attachments.picker("Add files"), this.attachments.picker("Add a folder", { folder: true }), h("small", "Copies go to the machine’s desktop.")),
    );
  }

  settings() {
    const sameModel = { list: "models", placeholder: "Same as the model" };
    return h(
      "div.card.settings",
      h("div.fields", field("Machine", "machine", { list: "machines" }), field("Model", "model", { list: "models" })),
      h(
        "div.fields",
        toggle("Approve each contract", "approve_each", "Every step waits for your yes."),
        toggle("Allow network", "network", "The machine may reach the internet."),
      ),
      h(
        "details",
        h("summary", icon("chevron"), "Budget, checks and a model for each role"),
        h(
          "div.fields",
          field("Most rounds", "max_rounds", { type: "number", min: 1 }),
          field("Most cost in USD", "max_cost", { type: "number", min: 0.01, step: "any" }),
        ),
        h("div.fields", ["Manager", "Executor", "Auditor"].map((role) => field(`${role} model`, `${role.toLowerCase()}_model`, sameModel))),
        h(
          "div.fields",
          field("Commands that must pass, one a line", "checks", { rows: 2 }, "textarea"),
          field("Paths to protect, one a line", "protect", { rows: 2 }, "textarea"),
        ),
      ),
      suggestions("models", MODELS),
    );
  }

  showDefaults(defaults) {
    for (const [name, value] of Object.entries(defaults)) {
      const input = this.element.elements[name];
      if (input?.type === "checkbox") input.checked ||= value;
      else if (input && value) input.placeholder = Array.isArray(value) ? value.join("\n") : value;
    }
  }

  values() {
    const values = {};
    for (const { name, type, value, checked } of this.element.elements) {
      if (type === "checkbox") values[name] = checked;
      else if (name === "task") values.task = value;
      else if (!name || !value.trim()) continue;
      else if (type === "textarea") values[name] = value.split("\n").filter((line) => line.trim());
      else values[name] = type === "number" ? Number(value) : value.trim();
    }
    return values;
  }

  async submit(event) {
    event.preventDefault();
    if (this.start.disabled) return;
    this.start.disabled = true;
    try {
      const run = await post("/runs", { ...this.values(), inputs: await this.attachments.encoded() });
      this.onStarted();
      location.hash = `#/runs/${run.id}`;
    } catch (error) {
      fill(this.problem, icon("alert"), error.message);
      this.start.disabled = false;
    }
  }

  close() {}
}
