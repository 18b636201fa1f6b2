// Where a control is, whether a click would reach it, and making sure that no other gets the click.

const GONE = { problem: "gone" };
const GUARD_MS = 3000;
let guard = null;
let mutationsAtAim = 0;

const viewport = () => [innerWidth, innerHeight, devicePixelRatio];

function boxInView({ left, top, right, bottom }) {
  const [x, y] = [Math.max(left, 0), Math.max(top, 0)];
  const [width, height] = [Math.min(right, innerWidth) - x, Math.min(bottom, innerHeight) - y];
  return width > 0 && height > 0 ? [x, y, width, height] : null;
}

/** Points to try, the likeliest first. */
function middles(shape) {
  const boxes = Array.from(shape.getClientRects(), boxInView).filter(Boolean).slice(0, 4);
  const shares = [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85]];
  return shares.flatMap(([across, down]) => boxes.map(([x, y, width, height]) => [x + width * across, y + height * down]));
}

function elementAt(x, y) {
  let found = document.elementFromPoint(x, y);
  for (let inner; found && (inner = rootOf(found)?.elementFromPoint(x, y)) && inner !== found;) found = inner;
  return found;
}

function focused() {
  let found = document.activeElement;
  while (found && rootOf(found)?.activeElement) found = rootOf(found).activeElement;
  return found;
}

function holds(outer, inner) {
  while (inner && inner !== outer) inner = above(inner);
  return Boolean(inner);
}

/** A click on a link inside a label or a row is the link's. */
function reaches(target, found) {
  if (!found) return false;
  if (!holds(target, found)) return holds(found, target) && rootOf(found) !== undefined;
  for (let at = found; at !== target; at = above(at)) {
    const role = nodes.get(at)?.role;
    if ((role === "link" || role === "button") && !PRESSED.has(nodes.get(target)?.role)) return false;
  }
  return true;
}

function shapeOf({ node, index, aim }) {
  const child = index === undefined ? null : childrenOf(node.element, node.tag).find((at) => at.data === node.children[index]);
  if (!child) return (aim ?? node).element;
  const range = new Range();
  range.selectNode(child);
  return range;
}

function entryOf(id) {
  const [own, part] = id.split("#");
  const entry = entries.get(own);
  if (!entry?.node.element.isConnected) return null;
  if (part === undefined) return entry;
  const option = entry.node.element.options?.[part];
  return option ? { node: { element: option } } : null;
}

function describe(element) {
  let at = element;
  while (at && !(nodes.get(at) && textOf(nodes.get(at))) && getComputedStyle(at).position === "static") at = at.parentElement;
  const node = nodes.get(at ?? element);
  return shorten(node ? textOf(node) || hint(node) : squeeze(element.textContent), CAPTION_LENGTH) || tagOf(element);
}

function pointOn(entry) {
  let cover = null;
  const ways = [[entry.node.element, shapeOf(entry)]];
  if (entry.labelled) ways.push([entry.labelled.element, entry.labelled.element]);
  for (const [target, shape] of ways) {
    for (const point of middles(shape)) {
      const found = elementAt(...point);
      if (reaches(target, found)) return { point, target };
      if (found && !holds(found, target)) cover ??= found;
    }
  }
  // Many widgets draw over their own field, or let clicks through to what holds them.
  const { element } = entry.node;
  const near = closest(entry.node.parent, (at) => at.parent?.controls !== 1 || at.parent.element.offsetHeight > 80);
  const [point] = middles(element);
  if (point && FIELDS.has(entry.role) && near?.controls === 1 && near.element.offsetHeight <= 80 && holds(near.element, elementAt(...point))) {
    return { point, target: near.element };
  }
  return { cover };
}

/** Scrolls to the control if need be. Gives a point at which it takes a click, or a problem. */
function reach(id, mustScroll) {
  const entry = entryOf(id);
  if (!entry) return GONE;
  const { element } = entry.node;
  if (isDisabled(element)) return { problem: "disabled" };
  let found = mustScroll ? {} : pointOn(entry);
  const scrolled = !found.point;
  const clipping = scrolled ? clippingAround(element) : [];
  for (const block of ["center", "end", "start"]) {
    if (found.point) break;
    const shown = element.getClientRects().length ? element : entry.labelled?.element ?? above(element);
    shown.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
    if (entry.index !== undefined && !middles(shapeOf(entry)).length) scrollBy({ top: shapeOf(entry).getBoundingClientRect().top - innerHeight / 2, behavior: "instant" });
    found = pointOn(entry);
  }
  if (found.point) found = putBack(clipping, entry) ?? found;
  if (found.point) return { point: found.point, target: found.target, scrolled, inFront: document.hasFocus() };
  return found.cover ? { problem: "covered", by: describe(found.cover), typing: isTyping() } : { problem: "hidden" };
}

/** Scripts can scroll these, but no wheel can bring them back. */
function clippingAround(element) {
  const found = [];
  for (let at = above(element); at; at = above(at)) {
    if (at instanceof Element && getComputedStyle(at).overflowY === "hidden") found.push([plain(at), plain(at).scrollTop]);
  }
  return found;
}

/** Undoes their scrolling if the control can do without it, and then gives its new point. */
function putBack(clipping, entry) {
  const moved = clipping.filter(([one, top]) => one.scrollTop !== top).map(([one, top]) => [one, top, one.scrollTop]);
  if (!moved.length) return null;
  for (const [one, top] of moved) one.scrollTo({ top, behavior: "instant" });
  const found = pointOn(entry);
  if (found.point) return found;
  for (const [one, , top] of moved) one.scrollTo({ top, behavior: "instant" });
  return null;
}

const isTyping = () => focused() !== null && focused() === lastFilled && tagOf(lastFilled) === "input";

function aim(id, mustScroll, guarded) {
  const { target, ...found } = reach(id, mustScroll);
  mutationsAtAim = mutations;
  guard = target && guarded ? { target, until: performance.now() + GUARD_MS, verdict: null } : null;
  return target ? { ...found, leaving: hoveredNeighbour(target) } : found;
}

/** A list that has opened under the pointer holds on to that entry until the pointer stirs there. */
function hoveredNeighbour(target) {
  const entry = plain(target).closest("li, [role=option]");
  const hovered = entry?.parentElement?.querySelector(":scope > :hover");
  return hovered && hovered !== entry ? middles(hovered)[0] : null;
}

/** The page may move between the look and the press. Then nothing gets the click. */
function guardClick(event) {
  if (!guard || !event.isTrusted || performance.now() > guard.until) return;
  guard.verdict ??= reaches(guard.target, elementAt(event.clientX, event.clientY)) ? "hit" : "missed";
  // A picture that loads under the pointer can move the control between the press and the release.
  const astray = event.type === "click" && !guard.clicked && guard.target.getRootNode() === document && !holds(guard.target, event.target);
  if (astray && mutations === mutationsAtAim) guard.verdict = "missed";
  guard.clicked ||= event.type === "click";
  if (guard.verdict === "hit") return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function frameCorner(element) {
  const box = element.getBoundingClientRect();
  const style = getComputedStyle(element);
  const scale = box.width / element.offsetWidth || 1;
  const inset = (border, padding) => (border + parseFloat(padding)) * scale;
  return [box.left + inset(element.clientLeft, style.paddingLeft), box.top + inset(element.clientTop, style.paddingTop), scale];
}

/** A point of a frame, as one of this document. */
function through(id, [x, y]) {
  const element = entryOf(id)?.node.element;
  if (!element) return GONE;
  const [left, top, scale] = frameCorner(element);
  const point = [left + x * scale, top + y * scale];
  const found = elementAt(...point);
  if (found === element) return { point };
  return found ? { problem: "covered", by: describe(found) } : { problem: "hidden" };
}

function clipped(box, node) {
  let [left, top, right, bottom] = [box.left, box.top, box.right, box.bottom];
  for (let at = node; at.parent && at.parent.tag !== "body" && at.parent.tag !== "html"; at = at.parent) {
    if (/fixed|absolute/.test(getComputedStyle(at.element).position)) break;
    if (getComputedStyle(at.parent.element).overflow === "visible") continue;
    const edge = at.parent.element.getBoundingClientRect();
    [left, top] = [Math.max(left, edge.left), Math.max(top, edge.top)];
    [right, bottom] = [Math.min(right, edge.right), Math.min(bottom, edge.bottom)];
  }
  return boxInView({ left, top, right, bottom });
}

function boxes(ids) {
  return ids.map((id) => {
    const entry = entryOf(id);
    if (!entry) return null;
    const box = (entry.node.shown ? shapeOf(entry) : (entry.labelled ?? entry.node).element).getBoundingClientRect();
    const seen = boxInView(box) && clipped(box, entry.node);
    const found = seen && elementAt(seen[0] + seen[2] / 2, seen[1] + seen[3] / 2);
    // What lets the pointer through to its holder, as many a disabled button does, is not covered.
    const shows = (node) => node && (holds(node.element, found) || holds(found, node.element));
    return found && (shows(entry.node) || shows(entry.labelled)) ? seen : null;
  });
}

function boxesThrough(id, inner) {
  const element = entryOf(id)?.node.element;
  const [x, y, scale] = element ? frameCorner(element) : [];
  return inner.map((box) => element && box && boxInView(new DOMRect(x + box[0] * scale, y + box[1] * scale, box[2] * scale, box[3] * scale)) || null);
}

/** The usable control at a point, and the point as a frame there has it. */
function at([x, y]) {
  const found = elementAt(x, y);
  const usable = new Map();
  for (const entry of entries.values()) {
    const isWords = /text|heading|message|image/.test(entry.role) && entry.states !== "clickable";
    for (const node of isWords ? [] : [entry.node, entry.labelled]) {
      if (node && !usable.has(node.element)) usable.set(node.element, entry);
    }
  }
  let element = found;
  while (element && !usable.has(element)) element = above(element);
  const entry = usable.get(element);
  if (entry?.role !== "frame") return entry ? { id: entry.id } : null;
  const [left, top, scale] = frameCorner(element);
  return { id: entry.id, inner: [(x - left) / scale, (y - top) / scale] };
}
