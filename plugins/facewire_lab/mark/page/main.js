// The marking page: the list of pictures, the editing commands and their history.

import { Outbox, request } from "./outbox.js";
import { Stage, bounds, shifted } from "./stage.js";

const NOTES = {
  tracker: "Filled in by the tracker. Nothing is saved until you edit or accept.",
  no_face: "No face was found. Place the points yourself, or go on.",
  learned: "Learned from another picture. Correct it or accept it.",
  file: "",
};

const element = (id) => document.getElementById(id);

let pictures = []; // { id, name, state, doubt, button, undone, done }; the last two are stacks of points
let current = null; // the picture on the stage
let sheet = null; // its { points, revision, contours, ... }; null while it loads, or if it cannot be read
let problem = "";
let selected = 0;
let dragged = null; // the points as they are during a drag
let visits = 0;

const outbox = new Outbox((id, revision) => {
  const picture = pictures.find((other) => other.id === id);
  Object.assign(picture, { state: "marked", revision });
  showEntry(picture);
  if (picture === current && sheet) sheet.revision = revision;
}, refresh);

const stage = new Stage({
  select(index) {
    selected = index;
    refresh();
  },
  drag(points) {
    dragged = points;
    refresh();
  },
  drop() {
    const points = dragged;
    dragged = null;
    edit(points);
  },
  place(point) {
    if (!sheet) return;
    const adds = sheet.sets_scheme && sheet.points[selected] !== null;
    if (adds) selected = sheet.points.length;
    edit(sheet.points.toSpliced(selected, 1, point));
  },
});

async function open(picture) {
  if (!picture) return;
  stage.letGo();
  const [previous, visit] = [current, ++visits];
  [current, sheet, problem] = [picture, null, ""];
  if (previous) showEntry(previous);
  picture.button.scrollIntoView({ block: "nearest" });
  history.replaceState(null, "", `#${picture.id}`);
  stage.open("", [1, 1]);
  refresh();
  try {
    const known = picture.revision;
    const loaded = await request(`/marks/${picture.id}`);
    if (visit !== visits) return;
    if (picture.revision !== known) return open(picture); // a save overtook the answer
    const { points, revision } = outbox.edits.get(picture.id) ?? loaded;
    sheet = { ...loaded, points, revision, lines: { count: loaded.points.length, contours: loaded.contours } };
    selected = Math.max(0, Math.min(selected, points.length - 1));
    stage.open(`/pictures/${picture.id}`, sheet.size);
    refresh();
    stage.fit();
  } catch (error) {
    if (visit === visits) problem = error.message;
    refresh();
  }
}

function edit(points) {
  if (!sheet || !points.length) return;
  current.done.push(sheet.points);
  current.undone = [];
  save(points);
}

function save(points) {
  Object.assign(sheet, { points, source: "file" });
  selected = Math.min(selected, points.length - 1);
  outbox.put(current.id, points, sheet.revision);
}

function travel(from, to) {
  if (!from.at(-1)?.length) return;
  to.push(sheet.points);
  save(from.pop());
}

function step(dx, dy, { shiftKey }) {
  if (!sheet.points[selected]) return;
  const length = shiftKey ? 10 : 1;
  edit(shifted(sheet.points, [selected], dx * length, dy * length));
  stage.reveal(sheet.points[selected]);
}

function resize(factor) {
  const [low, high] = bounds(sheet.points);
  const scale = (value, axis) => value * factor + ((1 - factor) * (low[axis] + high[axis])) / 2;
  edit(sheet.points.map((point) => point && point.map(scale)));
}

function choose(offset) {
  selected = (selected + offset + sheet.points.length) % sheet.points.length || 0;
  refresh();
  stage.reveal(sheet.points[selected]);
}

function turn(offset) {
  open(pictures[pictures.indexOf(current) + offset]);
}

function accept() {
  if (sheet.points.length) save(sheet.points);
  turn(1);
}

async function resolveConflict(keepsMine) {
  const picture = current;
  try {
    const file = await request(`/marks/${picture.id}`);
    if (picture !== current || !sheet || !outbox.inConflict(picture.id)) return;
    outbox.drop(picture.id);
    // The version that loses is one undo away.
    picture.done.push(keepsMine ? file.points : sheet.points);
    sheet.revision = file.revision;
    save(keepsMine ? sheet.points : file.points);
  } catch (error) {
    problem = error.message;
    refresh();
  }
}

function showEntry(picture) {
  const state = outbox.edits.get(picture.id)?.failure ? "unsaved" : picture.state;
  picture.button.dataset.state = state;
  picture.button.ariaCurrent = picture === current;
  picture.button.lastChild.textContent = state === "learned" ? `doubt ${picture.doubt.toFixed(2)}` : state;
}

function refresh() {
  const failures = pictures.filter(({ id }) => outbox.edits.get(id)?.failure);
  for (const picture of [...failures, current].filter(Boolean)) showEntry(picture);
  const failure = failures.length && `${failures[0].name} is not saved yet: ${outbox.edits.get(failures[0].id).failure.message}`;
  element("saving").textContent = failure || (outbox.edits.size ? "Saving…" : "All edits saved");
  element("saving").className = failure ? "failed" : "";
  element("progress").textContent = `${pictures.filter(({ state }) => state === "marked").length} of ${pictures.length} marked`;
  element("conflict").hidden = !(sheet && outbox.inConflict(current.id));
  element("name").textContent = current?.name ?? "";
  const origin = sheet?.source === "file" && current.state === "learned" ? "learned" : sheet?.source;
  element("note").textContent = problem || (NOTES[origin] ?? "Loading…");
  element("note").className = problem ? "failed" : "";

  const points = dragged ?? sheet?.points ?? [];
  stage.show(points, points.length === sheet?.lines.count ? sheet.lines.contours : [], selected);
  const position = points[selected]?.map((value) => value.toFixed(1)).join(", ") ?? "missing";
  element("position").textContent = points.length ? `Point ${selected}: ${position}` : "";
  element("double-click").textContent = sheet?.sets_scheme ? "Add a point" : "Put the point here";
  for (const row of document.querySelectorAll(".scheme")) row.hidden = !sheet?.sets_scheme;
  element("undo").disabled = !(sheet && current.done.at(-1)?.length);
  element("redo").disabled = !(sheet && current.undone.length);
  element("accept").disabled = !points.length;
  element("previous").disabled = current === pictures[0];
  element("next").disabled = current === pictures.at(-1);
}

const editing = (command) => (event) => sheet && !dragged && command(event);
const BUTTONS = {
  previous: () => turn(-1),
  next: () => turn(1),
  undo: editing(() => travel(current.done, current.undone)),
  redo: editing(() => travel(current.undone, current.done)),
  accept: editing(accept),
  fit: () => stage.fit(),
  "zoom-in": () => stage.zoom(1.5),
  "zoom-out": () => stage.zoom(1 / 1.5),
  "keep-mine": () => resolveConflict(true),
  "take-file": () => resolveConflict(false),
};
const KEYS = {
  arrowleft: editing((event) => step(-1, 0, event)),
  arrowright: editing((event) => step(1, 0, event)),
  arrowup: editing((event) => step(0, -1, event)),
  arrowdown: editing((event) => step(0, 1, event)),
  a: editing(() => choose(-1)),
  d: editing(() => choose(1)),
  s: editing(() => resize(1 / 1.03)),
  w: editing(() => resize(1.03)),
  delete: editing(() => sheet.sets_scheme && edit(sheet.points.toSpliced(selected, 1))),
  h: () => element("stage").classList.add("bare"),
  p: BUTTONS.previous,
  pageup: BUTTONS.previous,
  n: BUTTONS.next,
  pagedown: BUTTONS.next,
  enter: (event) => event.repeat || BUTTONS.accept(event),
  f: BUTTONS.fit,
  "+": BUTTONS["zoom-in"],
  "=": BUTTONS["zoom-in"],
  "-": BUTTONS["zoom-out"],
  "control z": (event) => (event.shiftKey ? BUTTONS.redo : BUTTONS.undo)(event),
  "control y": BUTTONS.redo,
};
KEYS.backspace = KEYS.delete;

for (const [id, command] of Object.entries(BUTTONS)) element(id).onclick = command;
// After a click, Enter must accept the picture instead of pressing that button again.
addEventListener("click", (event) => event.detail && element("stage").focus({ preventScroll: true }));
addEventListener("keydown", (event) => {
  const command = KEYS[(event.ctrlKey || event.metaKey ? "control " : "") + event.key.toLowerCase()];
  if (!command || event.altKey || (event.key === "Enter" && event.target.matches("button"))) return;
  event.preventDefault();
  command(event);
});
addEventListener("keyup", () => element("stage").classList.remove("bare"));
addEventListener("beforeunload", (event) => outbox.edits.size && event.preventDefault());

try {
  const listing = await request("/pictures");
  element("folder").textContent = listing.folder;
  pictures = listing.pictures;
  for (const picture of pictures) {
    const button = element("pictures").appendChild(document.createElement("li")).appendChild(document.createElement("button"));
    for (const className of ["name", "state"]) button.append(Object.assign(document.createElement("span"), { className }));
    button.firstChild.textContent = button.title = picture.name;
    button.onclick = () => open(picture);
    showEntry(Object.assign(picture, { button, done: [], undone: [] }));
  }
  await outbox.recover(pictures.map(({ id }) => id));
  open(pictures.find(({ id }) => `#${id}` === location.hash) ?? pictures[0]);
} catch (error) {
  problem = error.message;
  refresh();
}
