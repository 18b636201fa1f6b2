// Plays back one round: a scrubber through its screenshots, or its commands and their output.

import { coalesced, get, loadInto, picture } from "./api.js";
import { button, empty, failure, fill, h, iconButton, redraw, svg } from "./dom.js";
import { counted, sentenceCase } from "./words.js";

const COMMANDS_AT_ONCE = 60;
const COMMANDS = ["bash", "powershell", "edit_file", "office"];
const PLAY_MS = 700;

/** The steps of one round, fetched as they come. */
export class Steps {
  all = [];

  constructor(runId, number, onChange, onFailure) {
    this.load = async () => {
      const last = this.all.at(-1);
      const after = !last ? 0 : last.finished ? last.seq : last.seq - 1;
      const fresh = await get(`/runs/${runId}/rounds/${number}/steps?after=${after}`).catch((error) => {
        if (!this.loaded) onFailure(error);
        throw error;
      });
      const known = new Set(this.all.filter((step) => step.finished).map((step) => step.number));
      this.all = [...this.all.filter((step) => step.finished), ...fresh.filter((step) => !known.has(step.number))];
      this.loaded = true;
      onChange();
    };
    this.refresh = coalesced(this.load, 50);
    this.refresh();
  }
}

/** Marks where a step pointed, over a picture of the whole screen. */
export function marks(step) {
  const percent = (fraction) => `${fraction * 100}%`;
  const [from, to] = step?.points ?? [];
  const line = to && svg("line", { x1: percent(from[0]), y1: percent(from[1]), x2: percent(to[0]), y2: percent(to[1]) });
  const spots = (step?.points ?? []).map(([x, y]) => h("span.mark", { style: { left: percent(x), top: percent(y) } }));
  return [line && svg("svg", { class: "trail" }, line), spots];
}

export function caption(step) {
  const text = step.failed ? `${step.detail} — ${step.output}` : step.detail;
  return [h(`strong${step.failed ? ".failed" : ""}`, sentenceCase(step.tool)), h("span", { title: text }, text)];
}

export class Scrubber {
  image = h("img", { alt: "", hidden: true });
  notice = h("div.notice");
  overlay = h("div.overlay");
  caption = h("div.caption");
  position = h("span.position");
  toggle = h("span");
  slider = h("input", { type: "range", min: 0, max: 0, value: 0, "aria-label": "Step", oninput: () => this.show() });
  element = h(
    "div.player",
    h("div.viewport", h("div.picture", this.image, this.overlay), this.notice),
    h("div.controls", this.toggle, this.slider, this.position, this.caption),
  );
  steps = [];

  constructor(runId) {
    this.runId = runId;
    this.play(false);
  }

  update(round, steps) {
    const atEnd = this.slider.value === this.slider.max;
    const still = (tool, detail, image) => ({ tool, detail, image, points: [] });
    this.steps = [still("start", "The screen as the round began", round.opening_screen), ...steps.all];
    if (round.audited_screen) this.steps.push(still("audit", "The screen as the auditor found it", round.audited_screen));
    this.slider.max = this.steps.length - 1;
    if (atEnd) this.slider.value = this.slider.max;
    this.show();
  }

  async show() {
    const index = this.slider.valueAsNumber;
    const step = this.steps[index];
    if (!step) return;
    // A click is marked on the picture that the model aimed at, which is the one before it.
    const earlier = () => this.steps.findLast((other, at) => at < index && other.image && other.tool !== "zoom");
    const digest = (step.points.length === 0 && step.image) || earlier()?.image;
    fill(this.position, `${index} / ${this.steps.length - 1}`);
    fill(this.caption, caption(step)).title = step.thought ?? "";
    this.slider.ariaValueText = this.image.alt = `Step ${index}: ${sentenceCase(step.tool)}`;
    const turn = (this.turn = {});
    // The picture and its marks change together, or a click would be shown on another screen.
    const draw = (address) => {
      if (turn !== this.turn) return;
      this.image.hidden = !address;
      if (address && this.image.src !== address) this.image.src = address;
      fill(this.notice, !digest && "No picture was taken at this step.");
      redraw(this.overlay, [index, address, step.points], () => address && marks(step));
    };
    await loadInto(this.notice, async () => {
      try {
        draw(digest && (await picture(this.runId, digest)));
      } catch (error) {
        draw(null);
        if (turn === this.turn) throw error;
      }
    });
  }

  fail(error, retry) {
    fill(this.notice, failure(error, retry));
  }

  play(playing) {
    clearInterval(this.timer);
    const control = iconButton(playing ? "Pause the replay" : "Play the round", playing ? "pause" : "play", () => this.play(!playing));
    control.dataset.key = "play";
    redraw(this.toggle, playing, () => control);
    if (!playing) return;
    if (this.slider.value === this.slider.max) this.slider.value = 0;
    this.show();
    this.timer = setInterval(() => {
      this.slider.stepUp();
      this.show();
      if (this.slider.value === this.slider.max || !this.element.isConnected) this.play(false);
    }, PLAY_MS);
  }
}

export class Terminal {
  element = h("div.terminal", { tabindex: 0, role: "log", "aria-label": "Commands and their output" });
  blocks = new Map();
  shown = COMMANDS_AT_ONCE;

  update(round, steps) {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const following = scrollHeight - scrollTop - clientHeight < 40;
    const running = round.execution === null && round.outcome === "open";
    const commands = round.on_screen ? steps.all.filter((step) => COMMANDS.includes(step.tool)) : steps.all;
    const hidden = commands.length - this.shown;
    const showMore = () => {
      this.shown += 5 * COMMANDS_AT_ONCE;
      this.update(round, steps);
    };
    fill(
      this.element,
      hidden > 0 && button(`Show more of ${counted(hidden, "earlier step")}`, showMore),
      commands.slice(-this.shown).map((step) => this.block(step, running)),
      steps.loaded && commands.length === 0 && empty("terminal", running ? "Waiting for the first command" : "No command was run"),
    );
    this.element.scrollTop = following ? this.element.scrollHeight : scrollTop;
  }

  fail(error, retry) {
    fill(this.element, failure(error, retry));
  }

  block(step, running) {
    if (!this.blocks.has(step.number)) this.blocks.set(step.number, h("div.command"));
    return redraw(this.blocks.get(step.number), [step, running], () => [
      step.thought && h("p.thought", step.thought),
      h("pre.input", h("b", step.tool === "bash" ? "$" : step.tool), " ", step.detail),
      step.output && (step.tool !== "report" || step.failed) && h(`pre${step.failed ? ".failed" : ""}`, step.output),
      !step.finished && running && h("span.cursor"),
    ]);
  }
}

/** A round's steps and the player that suits them. */
export class Playback {
  constructor(runId, round, onChange = () => {}, asPictures = round.on_screen) {
    this.round = round;
    this.player = asPictures ? new Scrubber(runId) : new Terminal();
    this.element = this.player.element;
    const onSteps = () => {
      this.player.update(this.round, this.steps);
      onChange();
    };
    this.steps = new Steps(runId, round.number, onSteps, (error) => this.player.fail(error, this.steps.refresh));
  }

  update(round) {
    const settled = this.round.execution !== null && this.steps.loaded;
    const changed = JSON.stringify(round) !== JSON.stringify(this.round);
    this.round = round;
    if (!settled) this.steps.refresh();
    if (changed && this.steps.loaded) this.player.update(round, this.steps);
  }
}
