// Listens from the document's start, ahead of the page's own listeners, and names what is offered.

const FRAME_MS = 100;
const SHORT_ANIMATION_MS = 1000;
const edited = new Map();
// What was typed before we came cannot be known.
let unedited = document.readyState === "loading";
const isUnedited = () => unedited;

// After input, Chromium holds back all but the most urgent tasks until it has drawn a frame.
const nextTask = (priority) => scheduler.postTask(() => {}, { priority });
const nextFrame = () => new Promise((resolve) => {
  if (document.hidden) return resolve();
  requestAnimationFrame(resolve);
  setTimeout(resolve, FRAME_MS);
});
const tell = (news) => globalThis.longdeskTell?.(JSON.stringify(news));

/** One that only changes colours hides and moves nothing. */
function matters(animation) {
  if (animation.playState !== "running" || !(animation.effect?.getComputedTiming().endTime <= SHORT_ANIMATION_MS)) return false;
  return !/color|shadow|background|border|outline|fill|stroke/.test(animation.transitionProperty ?? "");
}

/** Lets the page's queued work run, and draw. Gives whether it changed nothing in that time. */
async function rest() {
  await nextTask("user-blocking");
  const before = mutations;
  await nextFrame();
  await nextTask("user-visible");
  return mutations === before && !document.getAnimations().some(matters);
}

function hasMissed() {
  const verdict = guard?.verdict;
  guard = null;
  return verdict === "missed";
}

function noteInput(event) {
  [complaint, unedited] = [null, false];
  const element = focused();
  if (typeof element?.value !== "string") return;
  edited.set(element, Date.now());
  if (isPassword(element) || /^cc-(number|csc)|one-time-code/.test(element.autocomplete)) {
    tell({ field: `${nodes.get(element)?.id ?? element.name}`, name: element.name, secret: element.value });
  }
}

/** The protocol does not give a body that holds a file, nor say which field is a password. */
function noteForm({ target, formData }) {
  for (const element of plain(target).elements) {
    if (isPassword(element)) tell({ field: element.name, name: element.name, secret: element.value });
  }
  const fields = [...formData];
  if (!fields.some(([, value]) => value.name)) return;
  const said = (value) => (value instanceof File ? value.name && `[the file ${value.name}]` : value);
  tell({ form: fields.map(([name, value]) => [name, said(value)]) });
}

function noteInvalid({ target }) {
  if (!complaint || complaint.turn !== turn) complaint = { element: target, message: target.validationMessage, id: `${++numbered}m`, turn };
  mark(target);
}

const typedSince = (time) => [...edited].filter(([one, when]) => when >= time && !TOGGLES.has(one.type)).map(([one]) => one.value);

/** These events do not leave a shadow root. */
function listenToForms(root) {
  root.addEventListener("formdata", noteForm);
  root.addEventListener("invalid", noteInvalid, true);
}

let turn = 0;
const countTurn = () => turn++;
const noteLeaving = ({ target }) => target instanceof Element && mark(target);
const tellShown = () => tell({ shown: !document.hidden });

/** Again with every new root element, since `document.open` drops all listeners. */
function listen() {
  const on = (types, listener) => types.split(" ").forEach((type) => addEventListener(type, listener, true));
  on("pointerdown mousedown pointerup mouseup click", guardClick);
  on("pointerdown keydown", countTurn);
  on("input", noteInput);
  on("pointerdown keydown focusin selectstart", guardSelection);
  on("copy cut dragstart", guardCopy);
  on("pagehide", () => takeSecretsBack());
  listenToForms(window);
  on("focusout", noteLeaving);
  if (window === top) on("visibilitychange pageshow", tellShown);
}

if (window === top) tellShown();
observe(document);
listen();
globalThis.longdesk = {
  view, text, boxes, boxesThrough, toProbe, probed, aim, through, hasMissed, valueNow, at, rest, elementOf,
  focusField, focusSuccessor, readBack, entriesOf, sliderFacts, uploadFacts, isOpen, focusedId, typedSince,
  isUnedited, chooseForSecret, putSecret, takeSecretsBack,
};
