// The page as a plain tree of what is rendered. A branch is read again only when it has changed.

const words = (text) => new Set(text.split(" "));
const UNSEEN = words("script style template noscript head datalist option optgroup defs title");
const LEAVES = words("input select textarea img canvas iframe frame embed object video audio");
const TAG_ROLES = {
  button: "button", summary: "button", select: "list", textarea: "field", img: "image",
  svg: "image", output: "message", iframe: "frame", frame: "frame", canvas: "drawn",
  embed: "drawn", object: "drawn", video: "drawn", h1: "heading", h2: "heading", h3: "heading",
  h4: "heading", h5: "heading", h6: "heading",
};
const INPUT_ROLES = {
  button: "button", submit: "button", reset: "button", image: "button", color: "button",
  checkbox: "checkbox", radio: "radio", file: "upload", range: "slider", number: "spinner",
  date: "date", time: "date", month: "date", week: "date", "datetime-local": "date",
};
const ARIA_ROLES = {
  __proto__: null, button: "button", link: "link", tab: "tab", menuitem: "item", treeitem: "item",
  menuitemcheckbox: "item", menuitemradio: "item", option: "option", checkbox: "checkbox",
  radio: "radio", switch: "switch", slider: "slider", spinbutton: "spinner", combobox: "list",
  heading: "heading", img: "image", alert: "message", status: "message",
};
const FIELDS = words("field password date list combo checkbox radio switch upload slider spinner");
const PRESSED = words("button link tab item option");
const VISIBLE = { visibilityProperty: true };
const OPAQUE = { visibilityProperty: true, opacityProperty: true };
const HINTING = /autocomplete|typeahead|tt-input|autosuggest/i;
const SWITCH = /toggle|switch/i;
const SWITCHED_ON = /(^|[\s_-])(on|active|checked|enabled)($|\s)/i;
const UNCHOSEN = /^(select|choose)($| an? | one)/i;

const nodes = new WeakMap();
const closedRoots = new WeakMap();
const listening = new WeakSet();
const passwords = new WeakSet();
const changed = new Set();
const restyled = new Set();
let unprobed = [];
let numbered = 0;
let mutations = 0;
let tree = null;

/** A form's fields hide its own properties by their names. This reads past them. */
const plain = (element) => (element instanceof HTMLFormElement ? new Proxy(element, PAST_FIELDS) : element);
const PAST_FIELDS = {
  get(form, name) {
    const value = Reflect.get(HTMLFormElement.prototype, name, form);
    return typeof value === "function" ? value.bind(form) : value;
  },
};

const squeeze = (text) => text.replace(/[\s\u200b]+/g, " ").trim();
const rootOf = (element) => plain(element).shadowRoot ?? closedRoots.get(element);
const getter = (kind, name) => {
  const get = Object.getOwnPropertyDescriptor(kind.prototype, name).get;
  return (target) => get.call(target);
};
const parentNode = getter(Node, "parentNode");
const firstChild = getter(Node, "firstChild");
const nextSibling = getter(Node, "nextSibling");
const tagOf = getter(Element, "localName");
const above = (element) => nodes.get(element)?.parent?.element ?? parentNode(element) ?? element.host;

function mark(element) {
  for (let at = element; at && !changed.has(at); at = above(at)) changed.add(at);
}

function noteMutations(records) {
  mutations += records.length;
  for (const { type, target, attributeName, oldValue } of records) {
    if (attributeName === "type" && oldValue === "password") passwords.add(target);
    if (type === "attributes") restyled.add(target);
    mark(target);
  }
}

const observer = new MutationObserver(noteMutations);
const observe = (root) => observer.observe(root, {
  subtree: true, childList: true, characterData: true, attributeOldValue: true,
});

/** Also one that its page has since been asked to show. */
function isPassword(element) {
  if (element.type === "password" || /-password/.test(element.autocomplete)) passwords.add(element);
  return passwords.has(element);
}

/** A list that declares nothing. It shows one of the entries that float after it, as no menu does. */
function opensItsChoices(element) {
  const choices = element.nextElementSibling && plain(element.nextElementSibling);
  if (!choices || choices.childElementCount < 2 || !/absolute|fixed/.test(getComputedStyle(element.nextElementSibling).position)) return false;
  if (choices.querySelector("a[href]") || element.querySelector("a[href], button, input")) return false;
  const wording = (one) => squeeze(plain(one).textContent.replace(/[^\p{L}\p{N}]/gu, " "));
  const shown = wording(element);
  return UNCHOSEN.test(shown) || shown !== "" && Array.from(choices.children, wording).includes(shown);
}

/** A switch that declares nothing: a short track, which its author calls one, with only a knob. */
function isDrawnSwitch(element) {
  if (!SWITCH.test(element.getAttribute("class")) || element.childElementCount !== 1) return false;
  if (element.textContent.trim() || element.closest("label") || element.querySelector("input, svg, img, i")) return false;
  const [track, knob] = [element, element.firstElementChild].map((one) => one.getBoundingClientRect());
  return knob.width > 0 && knob.width < 0.7 * track.width && track.width > 1.4 * track.height && track.width < 100;
}

/** By where its knob rests. While that moves, only the author's word can tell. */
function isDrawnOn(element) {
  const knob = element.firstElementChild;
  if (!knob || knob.getAnimations().length) return SWITCHED_ON.test(element.getAttribute("class"));
  const [track, at] = [element, knob].map((one) => one.getBoundingClientRect());
  return (at.left + at.right > track.left + track.right) !== element.matches(":dir(rtl)");
}

function roleOf(element, tag, aria, style) {
  if (tag === "input") {
    if (style.webkitTextSecurity !== "none") passwords.add(element);
    if (isPassword(element)) return "password";
    const role = INPUT_ROLES[element.type];
    if (role) return role === "checkbox" && aria === "switch" ? aria : role;
    if (aria === "combobox") return element.readOnly ? "list" : "combo";
    const hints = element.list || element.ariaAutoComplete === "list" || HINTING.test(element.className);
    return hints ? "combo" : "field";
  }
  if (tag === "select" || tag === "textarea") return TAG_ROLES[tag];
  if (element.isContentEditable && !plain(element.parentNode).isContentEditable) return "field";
  if (aria === "combobox" && element.querySelector("input:not([type=hidden], [aria-hidden])")) return "";
  if (element.ariaHasPopup === "listbox") return "list";
  if (aria in ARIA_ROLES) return ARIA_ROLES[aria];
  if (tag === "a" && element.hasAttribute("href")) return "link";
  if (!(tag in TAG_ROLES) && style.cursor === "pointer") {
    if (opensItsChoices(element)) return "list";
    if (isDrawnSwitch(element)) return "switch";
  }
  return TAG_ROLES[tag] ?? (/polite|assertive/.test(element.ariaLive) ? "message" : "");
}

/** What a script or a person can change in a field without a mutation. */
function stateOf(element, tag) {
  if (tag === "select") return Array.from(element.selectedOptions, (one) => one.index).join();
  if (element.type === "checkbox" || element.type === "radio") return String(element.checked);
  if (element.type === "file") return Array.from(element.files, (file) => file.name).join("\n");
  return isPassword(element) ? (element.value && "*") : element.value;
}

function childrenOf(element, tag) {
  const assigned = tag === "slot" ? element.assignedNodes() : [];
  if (assigned.length) return assigned;
  const root = rootOf(element);
  if (root) {
    observe(root);
    listenToForms(root);
  }
  const children = [];
  for (let at = firstChild(root ?? element); at; at = nextSibling(at)) children.push(at);
  return tag === "details" && !element.open ? children.filter((at) => at.localName === "summary") : children;
}

/** A component gets its shadow root, and a slot its content, with no mutation of their own. */
function composedOf(element, tag) {
  if (tag === "slot") return element.assignedNodes();
  return tag.includes("-") ? [rootOf(element)] : null;
}

const sameNodes = (these, those) => these.length === those.length && these.every((one, index) => one === those[index]);

function read(element, afresh) {
  const old = nodes.get(element);
  afresh ||= restyled.has(element);
  if (old && !afresh && !changed.has(element) && old.tag !== "slot") return old;
  const tag = tagOf(element);
  if (UNSEEN.has(tag)) return null;
  const style = getComputedStyle(element);
  const display = style.display;
  const own = plain(element);
  const aria = own.getAttribute("role")?.split(" ")[0] ?? "";
  const node = {
    element, own, tag, aria, display, id: old?.id ?? ++numbered, parent: null, children: [],
    role: roleOf(own, tag, aria, style), visible: false, opaque: own.checkVisibility(OPAQUE),
    pointer: style.cursor === "pointer", shown: false, state: null, controls: 0, fields: 0,
    probed: old?.probed, text: null, facts: null, caption: null, notice: null, keepsLines: null,
    inert: own.hasAttribute("inert"), composed: composedOf(element, tag),
  };
  nodes.set(element, node);
  node.visible = node.opaque || own.checkVisibility(VISIBLE);
  // What has faded out and takes no clicks is closed, but for a field under its own picture.
  node.inert ||= node.visible && !node.opaque && tag !== "input" && style.opacity === "0" && style.pointerEvents === "none";
  node.shown = node.visible || (display === "contents" && style.visibility === "visible");
  if (tag === "input" || tag === "select" || tag === "textarea") node.state = stateOf(element, tag);
  else if (!node.probed && node.shown && !PRESSED.has(node.role)) unprobed.push(element);
  if (display !== "none" && !LEAVES.has(tag) && style.contentVisibility !== "hidden") {
    readChildren(node, afresh, style);
  }
  if (node.shown && FIELDS.has(node.role)) node.fields = 1;
  if (node.shown && (node.fields || PRESSED.has(node.role))) node.controls ||= 1;
  return node;
}

function readChildren(node, afresh, style) {
  for (const child of childrenOf(node.element, node.tag)) {
    if (child instanceof Text) {
      if (!node.shown) continue;
      const text = child.data;
      node.children.push(text);
      if (text.includes("\n")) node.keepsLines ??= style.whiteSpaceCollapse !== "collapse";
    } else if (child instanceof Element) {
      const inner = read(child, afresh);
      if (!inner) continue;
      inner.parent = node;
      node.children.push(inner);
      node.controls += inner.controls;
      node.fields += inner.fields;
    }
  }
}

/** Style rules show and hide, and scripts set values, with no mutation to tell of it. */
function findQuietChanges(node) {
  const { element } = node;
  const opaque = node.own.checkVisibility(OPAQUE);
  if (opaque !== node.opaque || !opaque && node.own.checkVisibility(VISIBLE) !== node.visible) {
    restyled.add(element);
    return mark(element);
  }
  if (node.state !== null && stateOf(element, node.tag) !== node.state) mark(element);
  if (node.composed && !sameNodes(node.composed, composedOf(element, node.tag))) {
    restyled.add(element);
    return mark(element);
  }
  for (const child of node.children) if (child.element) findQuietChanges(child);
}

function currentTree() {
  noteMutations(observer.takeRecords());
  if (tree) findQuietChanges(tree);
  const top = document.documentElement;
  if (top !== tree?.element) listen();
  tree = top && read(top, false);
  changed.clear();
  restyled.clear();
  return tree;
}

const isInline = (node) => node.tag !== "br" && /^(inline|contents|ruby|none)/.test(node.display);

/** Its words on one line, without those of the fields in it. */
function textOf(node) {
  return squeeze(spacedText(node));
}

function spacedText(node) {
  if (node.text === null) {
    node.text = "";
    for (const child of node.children) {
      if (!child.element) node.text += child;
      else if (FIELDS.has(child.role)) node.text += " ";
      else node.text += isInline(child) ? spacedText(child) : ` ${spacedText(child)} `;
    }
  }
  return node.text;
}

function* descendants(node) {
  for (const child of node.children) {
    if (!child.element) continue;
    yield child;
    yield* descendants(child);
  }
}

function closest(node, test) {
  while (node && !test(node)) node = node.parent;
  return node;
}

// Closed shadow roots and the page's own listeners are hidden from scripts, but not from the
// debugging protocol. It is shown each new element once, and tells what it found.
const PROBED_AT_ONCE = 1500;
let probing = [];

/** The new elements, after the smallest part of the page that holds them all. */
function toProbe() {
  const likely = (element) => tagOf(element).includes("-") || !firstChild(element);
  const all = [...new Set(unprobed)];
  probing = [...all.filter(likely), ...all.filter((one) => !likely(one))].slice(0, PROBED_AT_ONCE);
  for (const element of all) nodes.get(element).probed = plain(element).matches(":defined");
  unprobed = [];
  let around = (probing.length && above(probing[0])) || document;
  for (const element of probing) while (around !== document && !holds(around, element)) around = above(around) ?? document;
  // The protocol gives an element that comes twice only once.
  return [probing.includes(around) ? document : around, ...probing];
}

function probed(listeners, ...roots) {
  for (const index of listeners) {
    listening.add(probing[index]);
    mark(probing[index]);
  }
  for (const root of roots) {
    closedRoots.set(root.host, root);
    mark(root.host);
  }
}
