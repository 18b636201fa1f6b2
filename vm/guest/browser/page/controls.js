// The tree as a list of controls and words, in reading order.

const FIRST_OPTIONS = 50;
const LONGEST_TEXT = 2000;
const MOST_CONTROLS = 30000;
const CLICKABLE_TEXT = 200;
const DRAWN_AREA = 100 * 100;
const NOTICE_TEXT = 600;
const NOTICE = /(^|[\s_-])(toast|snackbar|flash|messagelist)|(^|\s)(alert|notice)($|\s)/i;
const ERROR = /(^|[\s_-])(error(s|list|note|message|msg|text)?|invalid-feedback|alert-danger)($|[\s_-])/i;
const FLOATING = words("listbox menu alert status tooltip");

let entries = new Map();
let listed = { tree: null, rows: [], drawn: [] };
let complaint = null;

const isNative = (node) => node.state !== null;
const optionName = (option) => squeeze(option.label);
const isDisabled = (element) => element.matches(":disabled") || element.closest("[aria-disabled=true]") !== null;

function valueOf(node) {
  const { element, role, tag } = node;
  if (tag === "select") return Array.from(element.selectedOptions, optionName).join("\n");
  if (isNative(node)) return FIELDS.has(role) ? stateOf(element, tag) : "";
  if (role === "switch" && node.aria !== role) return String(isDrawnOn(element));
  if (TOGGLES.has(role)) return String(element.ariaChecked === "true");
  if (role === "slider" || role === "spinner") return element.ariaValueNow ?? textOf(node);
  if (role === "list") return textOf(node).replace(/^× ?| ?[×▾▼⌄]$/g, "").replace(/ ?× ?/g, "\n");
  if (PRESSED.has(role)) return symbolOf(node);
  return role === "field" ? element.innerText.replace(/\n$/, "").replaceAll("\u00a0", " ") : "";
}

function statesOf({ element, role, tag }) {
  const on = (name) => element.getAttribute(`aria-${name}`) === "true";
  const field = FIELDS.has(role);
  return [
    isDisabled(element) && "disabled",
    field && role !== "list" && (element.readOnly || on("readonly")) && "readonly",
    field && (element.required || on("required")) && "required",
    field && (on("invalid") || element.matches(":user-invalid")) && "invalid",
    (on("selected") || (!field && on("checked"))) && "selected",
    (on("expanded") || (tag === "summary" && element.parentNode.open)) && "expanded",
    on("pressed") && "pressed",
  ].filter(Boolean).join(" ");
}

function optionsOf({ element, tag }, limit) {
  const all = tag === "select" ? element.options : tag === "input" && element.list?.options;
  const name = tag === "select" ? optionName : (option) => option.value;
  return all ? Array.prototype.slice.call(all, 0, limit).map(name) : [];
}

function factsOf(node) {
  return node.facts ??= {
    name: FIELDS.has(node.role) ? "" : ownName(node), value: valueOf(node),
    states: statesOf(node), options: optionsOf(node, FIRST_OPTIONS),
  };
}

function takesClicks(node) {
  if (node.tag === "body" || node.tag === "html" || node.tag === "label" && node.element.control) return false;
  if (node.pointer && !node.parent?.pointer) return true;
  // A listener on a large part of the page stands in for those of its children.
  return listening.has(node.element) && !node.controls && spacedText(node).length < CLICKABLE_TEXT;
}

/** By its author's word for it, unless it is a whole form or row that is marked for holding one. */
function noticeOf(node) {
  if (node.notice === null) {
    const marks = node.own.getAttribute("class") ?? "";
    const kind = ERROR.test(marks) ? "invalid" : NOTICE.test(marks) ? "plain" : "";
    node.notice = kind && !node.fields && node.tag !== "label" && textOf(node).length < NOTICE_TEXT ? kind : "";
  }
  return node.notice;
}

const hasBlocks = (node) => node.children.some((child) => child.element && (hasBlocks(child) || !isInline(child) && textOf(child) !== textOf(node)));

class Listing {
  entries = [];
  labels = new Map();
  dialogs = [];
  drawn = [];
  run = null;
  heading = "";

  add(node, place, more) {
    this.run = null;
    const entry = {
      id: String(node.id), node, role: node.role, name: "", value: "", states: "", options: [],
      within: place.within, inRow: place.inRow, heading: this.heading, absorbed: false, ...more,
    };
    this.entries.push(entry);
    return entry;
  }

  addWords(node, index, place) {
    const text = node.children[index];
    if (this.run) this.run.name += text;
    else if (text.trim() && (node.opaque || !node.visible || place.role !== "message")) {
      const { role, states, label } = place;
      const within = states ? place.within : shorten(place.within, CAPTION_LENGTH);
      this.run = this.add(node, place, { id: `${node.id}t${index}`, role, states, label, within, index, name: text });
    }
  }

  visit(node, place) {
    const { role } = node;
    if (node.inert) return;
    if (!node.shown && (role === "upload" || TOGGLES.has(role) && isNative(node))) {
      if (node.parent.shown) this.add(node, place, factsOf(node));
    } else if (!node.shown) this.visitChildren(node, place);
    else if (FIELDS.has(role)) this.visitField(node, place);
    else if (PRESSED.has(role)) this.visitPressed(node, place);
    else if (role === "frame") this.add(node, place, { name: pictureName(node) || node.element.name });
    else if (role === "drawn") this.drawn.push(node);
    else this.visitPlain(node, place);
  }

  visitField(node, place) {
    const { element } = node;
    // A widget keeps the plain field that it replaces out of sight, and takes over its label.
    if (element.ariaHidden === "true" && !TOGGLES.has(node.role) && node.role !== "upload") this.replaced = element;
    else {
      this.add(node, place, { ...factsOf(node), replaces: this.replaced });
      this.replaced = null;
      if (node.role === "list") for (const inner of descendants(node)) if (inner.shown && inner.role === "option") this.visit(inner, place);
    }
  }

  visitPressed(node, place) {
    const entry = this.add(node, place, factsOf(node));
    const nested = node.children.filter((child) => child.controls);
    if (!nested.length) return;
    const rest = node.children.filter((child) => !child.controls);
    entry.name = declaredName(node) || squeeze(rest.map((child) => (child.element ? textOf(child) : child)).join(" "));
    const count = this.entries.length;
    for (const child of nested) this.visit(child, place);
    // A tab or an item that only wraps a link is one control.
    const link = this.entries[count];
    entry.name ||= link?.name || ownName(node);
    if (link?.name === entry.name && PRESSED.has(link.role)) [link.absorbed, entry.aim] = [true, link.node];
  }

  visitPlain(node, place) {
    const { element, role, tag } = node;
    const clickable = takesClicks(node);
    if (role === "image" && tag === "svg" && node.children.length > 3) this.drawn.push(node);
    if (clickable && !node.controls && !hasBlocks(node)) {
      const kind = role === "heading" || role === "message" ? role : noticeOf(node) ? "message" : textOf(node) ? "text" : "image";
      if (kind === "image" && !element.getBoundingClientRect().width) return;
      return void this.add(node, place, { role: kind, name: ownName(node), value: symbolOf(node), states: "clickable" });
    }
    if (role === "image" && pictureName(node)) this.add(node, place, { name: pictureName(node), states: place.states });
    if (role === "heading") this.heading = shorten(textOf(node), CAPTION_LENGTH);
    if (role === "heading" || role === "message") place = { ...place, role };
    if (noticeOf(node)) place = { ...place, role: "message", states: node.notice === "plain" ? place.states : "invalid" };
    if (clickable) place = { ...place, states: "clickable" };
    if (isRow(node)) place = { ...place, within: caption(node), inRow: caption(node) !== "" };
    else if (GROUPS.has(node.aria || tag)) place = { ...place, within: groupName(node) || place.within };
    if (tag === "label" && element.control) {
      if (!this.labels.get(element.control)?.text) this.labels.set(element.control, node);
      place = { ...place, label: element.control };
    }
    const start = this.entries.length;
    const apart = !isInline(node) || tag === "label" || role !== "" || node.notice || node.display !== "inline" && node.display !== "contents";
    if (apart) this.run = null;
    this.visitChildren(node, place);
    if (apart) this.run = null;
    if (tag === "dialog" || node.aria.endsWith("dialog")) this.dialogs.push({ node, start, end: this.entries.length });
  }

  visitChildren(node, place) {
    for (let index = 0; index < node.children.length; index++) {
      const child = node.children[index];
      if (child.element) this.visit(child, place);
      else this.addWords(node, index, place);
    }
  }

  /** Under a modal dialog, only its own controls and the lists and messages that float over it. */
  reachable() {
    const modal = this.dialogs.findLast(({ node: { element }, start, end }) => end > start
      && (element.matches(":modal") || element.ariaModal === "true" && element.checkVisibility({ opacityProperty: true }) && middles(element).length));
    this.modal = modal?.node;
    if (!modal) return this.entries;
    const floats = (entry) => !modal.node.element.matches(":modal") && closest(entry.node, (at) => FLOATING.has(at.aria));
    return this.entries.filter((entry, index) => index >= modal.start && index < modal.end || floats(entry));
  }

  nameFields(all) {
    const named = new Set();
    for (const entry of all) {
      if (entry.index !== undefined) entry.name = squeeze(entry.name);
      if (!FIELDS.has(entry.role)) continue;
      const { node } = entry;
      const owner = [node.element, entry.replaces].find((one) => this.labels.has(one));
      entry.labelled = this.labels.get(owner);
      entry.name = (entry.labelled && textOf(entry.labelled)) || declaredName(node) || (TOGGLES.has(entry.role) ? textOf(node) : "");
      entry.absorbed = !node.shown && !entry.labelled && entry.role !== "upload";
      if (owner) named.add(owner);
    }
    all = all.filter((entry) => !entry.absorbed && !named.has(entry.label));
    all.forEach((entry, index) => {
      if (FIELDS.has(entry.role) && !entry.name) entry.name = nameByPlace(entry, all[index - 1], all[index + 1]);
    });
    return all.filter((entry) => !entry.absorbed);
  }
}

/** Radio buttons are told by the name of their set, which may be just the words before them. */
function nameRadioSets(all) {
  const sets = new Map();
  all.forEach((entry, index) => {
    if (entry.role !== "radio") return;
    const { element } = entry.node;
    const holder = closest(entry.node, (at) => at.aria === "radiogroup" || at.tag === "fieldset");
    const key = element.name ? `${nodes.get(element.form)?.id} ${element.name}` : holder ?? closest(entry.node, (at) => at.fields > 1);
    if (!sets.has(key)) {
      const before = all[index - 1];
      const asked = /text|heading/.test(before?.role) && !before.label && standsAlone(before, entry.node) ? before.name : "";
      const members = element.name ? `[name="${CSS.escape(element.name)}"]` : "[role=radio]";
      const alone = holder && holder.fields <= holder.element.querySelectorAll(members).length;
      const row = entry.inRow ? closest(entry.node, isRow) : null;
      const inOneRow = row?.element.querySelectorAll(members).length > 1;
      sets.set(key, row && !inOneRow ? "" : (alone && groupName(holder)) || asked || entry.within || element.name);
    }
    entry.within = sets.get(key) || entry.within;
  });
}

/** Links of one name to one address are one choice. Those that a script steers may not be. */
function markRepeatedLinks(all) {
  const seen = new Set();
  for (const entry of all) {
    const { element, tag } = entry.node;
    if (entry.role !== "link" || tag !== "a" || /^(#?$|#!$|javascript:)/i.test(element.getAttribute("href") ?? "")) continue;
    if (element.hasAttribute("onclick") || element.getAttributeNames().some((name) => name.startsWith("data-"))) continue;
    const key = `${entry.name} ${element.href}`;
    if (seen.has(key)) entry.states = `${entry.states} repeated`.trim();
    seen.add(key);
  }
}

function list(top) {
  const listing = new Listing();
  if (top) listing.visit(top, { within: "", inRow: false, role: "text", states: "" });
  const all = listing.nameFields(listing.reachable());
  nameRadioSets(all);
  markRepeatedLinks(all);
  const namesakes = new Map();
  for (const entry of all) {
    if (entry.inRow || entry.role === "radio" || entry.index !== undefined && !entry.states) continue;
    if (!namesakes.get(entry.name)?.push(entry)) namesakes.set(entry.name, [entry]);
  }
  for (const several of namesakes.values()) if (several.length > 1) tellApart(several);
  const at = complaint ? all.findIndex((entry) => entry.node.element === complaint.element) : -1;
  if (at >= 0) {
    const name = `${all[at].name}: ${complaint.message}`;
    all.splice(at + 1, 0, { ...all[at], id: complaint.id, role: "message", name, value: "", states: "invalid", options: [] });
  }
  const { modal } = listing;
  return { all, modal, drawn: listing.drawn.filter((node) => !modal || closest(node, (at) => at === modal)) };
}

function refresh(top) {
  if (complaint && focused() !== complaint.element) complaint = null;
  if (top === listed.tree && complaint === listed.complaint && !listed.modalInDoubt) return;
  const { all, drawn, modal } = list(top);
  entries = new Map(all.map((entry) => [entry.id, entry]));
  const rows = all.slice(0, MOST_CONTROLS).map(({ id, role, name, value, states, within, options }) => (
    [id, role, shorten(name, LONGEST_TEXT), value, states, within === name ? "" : within, options]));
  const modalInDoubt = document.getAnimations().length > 0 && document.querySelector("[aria-modal=true]") !== null;
  listed = { tree: top, complaint, rows, drawn, modal, modalInDoubt, complete: all.length <= MOST_CONTROLS };
}

let told = { rows: [], version: 0 };
const same = (one, other) => one.every((part, index) => (index < 6 ? part === other[index] : part.join("\n") === other[6].join("\n")));

/** Rows that the asker has are sent as [start, end] of its own list. */
function view(known, mayProbe) {
  const top = currentTree();
  if (mayProbe && unprobed.length) return null;
  refresh(top);
  const old = known === told.version ? told.rows : [];
  let parts = null;
  if (old !== listed.rows) {
    parts = [];
    const places = new Map(old.map((row, index) => [row[0], index]));
    for (const row of listed.rows) {
      const place = places.get(row[0]);
      const last = parts.at(-1);
      if (place === undefined || !same(row, old[place])) parts.push(row);
      else if (last?.length === 2 && last[1] === place) last[1]++;
      else parts.push([place, place + 1]);
    }
    told = { rows: listed.rows, version: told.version + 1 };
  }
  const drawn = listed.drawn.map(({ element }) => boxInView(element.getBoundingClientRect())).filter((box) => box && box[2] * box[3] >= DRAWN_AREA);
  return {
    version: told.version, parts, drawn, complete: listed.complete, title: document.title,
    address: location.href, asks: Boolean(listed.modal), viewport: viewport(),
  };
}
