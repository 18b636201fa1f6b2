const $ = (selector) => document.querySelector(selector);
const state = await (await fetch("/api/state")).json();
const reference = (kind) => `${kind}-${50000 + Math.floor(Math.random() * 50000)}`;
const overlap = (a, b) => a.room === b.room && a.day === b.day && a.from < b.until && b.from < a.until;

function table(id, headings, rows) {
  const element = $(id);
  element.replaceChildren();
  for (const cells of [headings, ...rows]) {
    const row = element.insertRow();
    for (const cell of cells) {
      row.appendChild(document.createElement(cells === headings ? "th" : "td")).append(cell);
    }
  }
}

function cancelButton(booking) {
  const button = Object.assign(document.createElement("button"), { textContent: "Cancel" });
  button.addEventListener("click", () => {
    state.bookings = state.bookings.filter((other) => other !== booking);
    report(`Cancelled ${booking.reference}.`);
  });
  return button;
}

function draw() {
  const page = location.hash === "#stores" ? "stores" : "rooms";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== page;
  table("#room-list", ["Room", "Seats"], Object.entries(state.rooms));
  table("#bookings", ["Reference", "Team", "Room", "Day", "From", "Until", ""],
    state.bookings.map((it) => [it.reference, it.team, it.room, it.day, it.from, it.until, cancelButton(it)]));
  table("#items", ["SKU", "Item", "Units in a box", "Units in stock"],
    state.items.map((it) => [it.sku, it.name, it.box, it.stock]));
  table("#adjustments", ["Reference", "SKU", "Change"],
    state.adjustments.map((it) => [it.reference, it.sku, it.change]));
}

async function report(message) {
  await fetch("/api/state", { method: "PUT", body: JSON.stringify(state) });
  $("[role=status]").textContent = message;
  draw();
}

function book(asked) {
  if (asked.from >= asked.until) return "Nothing was booked: it must end after it begins.";
  if (state.bookings.some((other) => overlap(asked, other))) return "Nothing was booked: that room is taken.";
  state.bookings.push({ ...asked, reference: reference("B") });
  return `Booked as ${state.bookings.at(-1).reference}.`;
}

function adjust(asked) {
  const item = state.items.find((it) => it.sku === asked.sku.trim().toUpperCase());
  const change = Number(asked.change);
  if (!item || !change) return "Nothing was posted: give a known SKU and a change other than 0.";
  item.stock += change;
  state.adjustments.push({ reference: reference("A"), sku: item.sku, change });
  return `Posted as ${state.adjustments.at(-1).reference}.`;
}

for (const [id, act] of [["#book", book], ["#adjust", adjust]]) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    report(act(Object.fromEntries(new FormData(event.target))));
  });
}
$("[name=room]").append(...Object.keys(state.rooms).map((room) => new Option(room)));
for (let half = 16; half <= 36; half++) {
  const time = `${String(half >> 1).padStart(2, "0")}:${half % 2 ? "30" : "00"}`;
  for (const name of ["from", "until"]) $(`[name=${name}]`).append(new Option(time));
}
addEventListener("hashchange", draw);
report("");
