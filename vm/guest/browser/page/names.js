// What a person would call a control, and what tells it from others of that name.

const LABEL_LENGTH = 80;
const CAPTION_LENGTH = 60;
const ICON = /^(?:fa|bi|mdi|(?:\w+-)?(?:glyph)?icon)-(?!solid|regular|light|fw|lg|sm|\dx)(.+)/;
const CARD_CONTROLS = 20;
const ROW_LENGTH = 400;
const WORDY = /[\p{L}\p{N}]/u;
const SENTENCE = /^.{30,}\.$/;
const REGIONS = words("nav aside header footer main");
const TOGGLES = words("checkbox radio switch");
const GROUPS = words("fieldset dialog alertdialog group radiogroup listbox menu tabpanel");

const isRow = (node) => node.tag === "tr" || node.aria === "row";
const isCell = (node) => node.tag === "td" || node.tag === "th" || /cell$|header$/.test(node.aria);
const cellsOf = (row) => row.children.filter((child) => child.element && isCell(child));
const shorten = (text, limit) => (text.length > limit ? `${text.slice(0, limit).replace(/\S*$/, "")}…` : text);

function referred(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  return ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
}

function declaredName({ own: element, role }) {
  // Some lists name themselves by the entry that they show.
  const labels = referred(element).filter((label) => !(FIELDS.has(role) && element.contains(label)));
  const said = labels.map((label) => (nodes.get(label)?.shown ? textOf(nodes.get(label)) : label.textContent));
  return squeeze(said.join(" ") || (element.getAttribute("aria-label") ?? ""));
}

function pictureName({ own: element, tag }) {
  const title = tag === "svg" && element.querySelector("title")?.textContent;
  return squeeze(element.getAttribute("alt") || element.getAttribute("aria-label") || title || element.getAttribute("title") || "");
}

/** The class that tells it from its neighbour, else the one that names its icon. */
function className(element) {
  const own = [...element.classList];
  const neighbour = element.nextElementSibling ?? element.previousElementSibling;
  const distinct = own.filter((name) => !neighbour || !plain(neighbour).classList.contains(name));
  const icon = distinct.map((name) => name.match(ICON)?.[1]).find(Boolean);
  return icon ?? (distinct.length < own.length ? distinct[0] : "");
}

/** For an icon that says nothing: its author's word for it. */
function hint(node) {
  const parts = [node, ...descendants(node)].map(({ own }) => own);
  const file = (element) => element.getAttribute("src")?.match(/^(?!data:)(?:.*\/)?([^/]+?)\.\w+(\?|$)/)?.[1];
  const ways = [(one) => one.getAttribute("name") || one.id || one.getAttribute("data-action") || file(one) || className(one), (one) => one.getAttribute("class")];
  return shorten(squeeze(ways.flatMap((way) => parts.map(way)).find(Boolean) ?? ""), 40);
}

function ownName(node) {
  const { element, tag } = node;
  const shown = tag === "input" ? element.alt || element.value || { submit: "Submit", reset: "Reset" }[element.type] : textOf(node);
  if (shown && WORDY.test(shown)) return squeeze(shown);
  const said = declaredName(node) || [node, ...descendants(node)].map(pictureName).find(Boolean);
  return said || (/^[ -~×]+$/.test(shown ?? "") ? shown : hint(node)) || shown || "";
}

/** A star or an arrow in place of a name often shows a state. */
const symbolOf = (node) => (WORDY.test(textOf(node)) ? "" : textOf(node));

function columnName(node) {
  const cell = closest(node, isCell);
  const table = cell && closest(cell, (at) => at.tag === "table")?.element;
  const head = table && nodes.get(table.tHead?.rows[table.tHead.rows.length - 1] ?? table.rows[0]);
  if (!head || head === cell.parent) return "";
  const heads = cellsOf(head);
  if (!table.tHead && heads.some((one) => one.tag !== "th" && textOf(one))) return "";
  const start = (one) => cellsOf(one.parent).slice(0, cellsOf(one.parent).indexOf(one))
    .reduce((sum, before) => sum + (before.element.colSpan ?? 1), 0);
  const column = start(cell);
  const over = heads.findLast((one) => start(one) <= column);
  return over ? textOf(over) : "";
}

/** The largest part of the page that holds the one node and not the other. */
function branch(node, other) {
  const shared = new Set();
  for (let at = other; at; at = at.parent) shared.add(at);
  return shared.has(node) ? null : closest(node, (at) => shared.has(at.parent));
}

/** Whether the words are a label's, rather than the end of another row or region. */
function standsAlone(words, field) {
  const part = branch(words.node, field);
  return words.name.length <= 2 * LABEL_LENGTH && (!part || !part.controls && (textOf(part) === words.name || words.node.tag === "label"));
}

/** Names a field that has no label of its own by the words beside it, which it then absorbs. */
function nameByPlace(entry, before, after) {
  const { node } = entry;
  const usable = (other) => other?.role === "text" && !other.absorbed && other.name.length <= LABEL_LENGTH && WORDY.test(other.name)
    && standsAlone(other, node) && closest(other.node, isRow) === closest(node, isRow) && isNear(other);
  const isNear = (other) => {
    const own = branch(node, other.node);
    return !own || other.node.tag === "label" || textOf(own).length <= (TOGGLES.has(node.role) ? 0 : LABEL_LENGTH);
  };
  let wrapper = node;
  while (wrapper.parent?.fields <= 1 && wrapper.parent.tag !== "body") wrapper = wrapper.parent;
  const wrapped = (other) => usable(other) && (other.node.tag === "label" || closest(other.node, (at) => at === wrapper));
  const absorb = (other) => {
    other.absorbed = true;
    return other.name;
  };
  const follows = TOGGLES.has(node.role) && usable(after) && closest(after.node, (at) => at === node.parent);
  if (follows) return absorb(after);
  const column = columnName(node);
  if (column) return column;
  const [first, second] = TOGGLES.has(node.role) ? [after, before] : [before, after];
  if (wrapped(first)) return absorb(first);
  const tip = ["placeholder", "aria-placeholder", "data-placeholder", "title"].map((name) => node.element.getAttribute(name)).find(Boolean);
  if (tip) return squeeze(tip);
  if (usable(second) && closest(second.node, (at) => at === wrapper) && wrapper.parent?.fields > 1) return absorb(second);
  if (usable(before) && !SENTENCE.test(before.name)) return absorb(before);
  if (wrapped(second)) return absorb(second);
  // A setting's title, its explanation and then its switch.
  const setting = closest(node, (at) => at.parent?.controls !== 1);
  if (setting !== node && !isRow(setting) && setting.parent?.fields > 1 && textOf(setting) && textOf(setting).length <= ROW_LENGTH) {
    return shorten(caption(setting).split(" | ")[0], LABEL_LENGTH);
  }
  return before?.role === "heading" && isNear(before) ? before.name : hint(node);
}

function groupName(node) {
  const title = node.children.find((child) => child.tag === "legend");
  return declaredName(node) || (title ? textOf(title) : "");
}

/** The words of a row or a card, without those of its buttons. */
function caption(node) {
  if (node.caption === null) {
    const pieces = [];
    const gather = (at) => {
      if (pieces.length > 40 || at.role === "button" || FIELDS.has(at.role)) return;
      if (!at.controls && at.children.every((child) => !child.element || isInline(child))) {
        if (textOf(at)) pieces.push(textOf(at));
        return;
      }
      for (const child of at.children) {
        if (child.element) gather(child);
        else if (child.trim()) pieces.push(squeeze(child));
      }
    };
    gather(node);
    node.caption = shorten(pieces.filter((piece) => WORDY.test(piece)).join(" | "), ROW_LENGTH);
  }
  return node.caption;
}

/** Each of several namesakes is told by the largest part of the page that holds it alone. */
function tellApart(namesakes) {
  const held = new Map();
  for (const { node } of namesakes) {
    for (let at = node; at; at = at.parent) {
      held.set(at, (held.get(at) ?? 0) + 1);
      if (held.get(at) > 1) break;
    }
  }
  const parts = namesakes.map(({ node }) => closest(node, (at) => held.get(at.parent) !== 1));
  const alike = Map.groupBy(parts, (part) => `${part.parent?.id} ${part.tag}`);
  namesakes.forEach((entry, index) => {
    const part = parts[index];
    const isCard = alike.get(`${part.parent?.id} ${part.tag}`).length > 1 && part.controls < CARD_CONTROLS;
    const own = part === entry.node ? "" : groupName(part) || (isCard ? caption(part) : "");
    const region = () => closest(entry.node, (at) => REGIONS.has(at.tag))?.tag ?? "";
    entry.within = (own !== entry.name && own) || entry.within || entry.heading || region();
  });
}
