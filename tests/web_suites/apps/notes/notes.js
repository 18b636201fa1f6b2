// It shows what is typed as markup, and writes its handlers there too, as careless apps do.
const notes = JSON.parse(localStorage.notes ?? '[{"text": "Milk", "code": "never-shown"}]');

function show() {
  const pinning = (at) => `<button onclick="pin(${at}, 'yes')">Pin ${at + 1}</button>`;
  list.innerHTML = notes
    .map((note, at) => `<li>${note.text} ${note.pinned ? "is pinned" : pinning(at)}</li>`)
    .join("");
  localStorage.notes = JSON.stringify(notes);
  fetch("/api/state", { method: "PUT", body: localStorage.notes });
}

function add(text) {
  notes.push({ text });
  show();
}

function pin(at, pinned) {
  notes[at].pinned = pinned;
  show();
}

new EventSource("/api/events");
