// Readies a field for the keys that fill it, and reads it back. No value is ever set here.

let lastFilled = null;
const elementOf = (id) => entryOf(id)?.node.element ?? null;

function focusField(id, mustScroll) {
  const element = elementOf(id);
  if (element?.readOnly && !isDisabled(element)) return { problem: "readonly" };
  const found = aim(id, mustScroll, false);
  if (found.problem) return found;
  if (tagOf(element) === "select") element.blur(); // which ends a search by first letters
  element.focus({ preventScroll: true });
  if (!holds(element, focused())) return { ...found, unfocused: true };
  selectAll(element);
  return { ...found, ...fieldFacts(element) };
}

function selectAll(element) {
  lastFilled = element;
  if (element.isContentEditable) getSelection().selectAllChildren(element);
  else element.select?.();
}

/** Some pages make a field anew at each input. Whether this one has, and the new one is ready. */
function focusSuccessor() {
  if (lastFilled.isConnected) return false;
  const marks = (element) => ["id", "name", "type", "placeholder", "aria-label"].map((name) => element.getAttribute(name)).join();
  const alike = Array.from(document.getElementsByTagName(tagOf(lastFilled))).filter((it) => marks(it) === marks(lastFilled));
  const successor = alike.length === 1 ? alike[0] : alike.find((it) => it === focused());
  successor?.focus({ preventScroll: true });
  if (successor !== focused()) return false;
  selectAll(successor);
  return true;
}

function fieldFacts(element) {
  const facts = { type: element.type ?? "", lines: tagOf(element) !== "input", empty: !(element.value ?? element.textContent) };
  if (tagOf(element) !== "select") return { ...facts, most: element.maxLength ?? -1 };
  const options = Array.from(element.options, (option) => {
    const usable = !option.matches(":disabled") && getComputedStyle(option).display !== "none";
    return [optionName(option), usable, option.selected];
  });
  return { ...facts, options, open: element.multiple || element.size > 1, several: element.multiple };
}

/** Leaving a field is what makes a page check, rewrite or save it. */
function leave(element, way) {
  // One that offers hints of its own would withdraw them.
  const hints = element.type === "search" || element.getAttribute("autocomplete") === "off";
  if (focused() !== element || hints && way === "back") return;
  element.blur();
  if (way === "back" && focused() === document.body) element.focus({ preventScroll: true });
}

function valueNow(id) {
  const node = entryOf(id)?.node;
  if (node && !isNative(node)) currentTree();
  return node ? valueOf(nodes.get(node.element)) : null;
}

/** It is `calm` if the page has not stirred since the field was reached. */
async function readBack(id, expected, leaving) {
  const element = elementOf(id);
  if (element && leaving) leave(element, leaving);
  await Promise.resolve(); // Frameworks draw what a handler has changed in a microtask.
  noteMutations(observer.takeRecords());
  if (!element?.isConnected) return null;
  const exact = isPassword(element) ? element.value === expected : null;
  return { value: valueNow(id), exact, calm: mutations === mutationsAtAim };
}

function entriesOf(id) {
  const entry = entryOf(id);
  return entry && optionsOf(entry.node);
}

function sliderFacts(id) {
  const element = elementOf(id);
  if (!element) return null;
  const native = tagOf(element) === "input";
  const range = native ? [element.value, element.min || 0, element.max || 100] : [element.ariaValueNow, element.ariaValueMin, element.ariaValueMax];
  return range.map(Number);
}

function uploadFacts(id) {
  const element = elementOf(id);
  if (!element) return GONE;
  const { problem, by } = reach(id, false);
  // Pages often hide it under a button of their own.
  return problem === "disabled" ? { problem, by } : { several: element.multiple };
}

const isOpen = (id) => elementOf(id)?.matches(":open") ?? false;
const focusedId = () => String(nodes.get(focused())?.id ?? "");
