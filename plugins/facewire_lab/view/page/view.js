// The server draws the face, with the tracker's own synthesis. This page only sends it the sliders' values.

const element = (id) => document.getElementById(id);
const fromTemplate = (id) => element(id).content.firstElementChild.cloneNode(true);
const inputs = {}; // by group

async function request(path, options) {
  try {
    const response = await fetch(path, options);
    if (!response.ok) throw new Error(await response.text());
    element("problem").textContent = "";
    return await response.json();
  } catch (error) {
    element("problem").textContent = `No answer (${error.message}). Run "facewire lab view" again, and reload.`;
    return null;
  }
}

function addGroup({ key, title, note, sliders }) {
  const section = fromTemplate("group");
  section.querySelector("h2").textContent = title;
  section.querySelector("p").textContent = note;
  inputs[key] = sliders.map(({ label, low, high, step, unit }) => {
    const row = fromTemplate("slider");
    const input = row.querySelector("input");
    row.querySelector("span").textContent = label;
    Object.assign(input, { min: low, max: high, step, value: 0, ariaLabel: `${title} ${label}` });
    input.dataset.unit = unit;
    input.addEventListener("dblclick", () => setValues([input], () => 0));
    section.querySelector("div").append(row);
    return input;
  });
  element("groups").append(section);
}

function setValues(chosen, valueOf) {
  for (const input of chosen) input.value = valueOf();
  redraw();
}

const normal = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());

// One request at a time: a drag then shows its newest value instead of queueing every step.
let drawing = false;
let stale = false;

async function redraw() {
  for (const input of Object.values(inputs).flat()) input.nextElementSibling.value = input.value + input.dataset.unit;
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    stale = false;
    const values = Object.entries(inputs).map(([key, group]) => [key, group.map((input) => input.valueAsNumber)]);
    const face = await request("/face", { method: "POST", body: JSON.stringify(Object.fromEntries(values)) });
    if (face) show(face);
  }
  drawing = false;
}

function show({ picture, points }) {
  const places = points.map(([x, y]) => `${(x + 0.5).toFixed(2)},${(y + 0.5).toFixed(2)}`);
  if (picture) element("picture").setAttribute("href", picture);
  element("marks").hidden = !picture;
  element("points").setAttribute("d", places.map((place) => `M${place}h0`).join(""));
  element("lines").setAttribute("d", model.lines.map((line) => `M${line.map((at) => places[at]).join("L")}`).join(""));
}

const model = await request("/model");
if (model) {
  element("name").textContent = model.name;
  element("face").setAttribute("viewBox", `0 0 ${model.side} ${model.side}`);
  model.groups.filter((group) => group.sliders.length).forEach(addGroup);
  element("groups").addEventListener("input", redraw);
  element("reset").onclick = () => setValues(Object.values(inputs).flat(), () => 0);
  element("random").onclick = () => {
    const learned = (inputs.appearance ?? []).filter((input) => input.min < 0);
    setValues([...inputs.shape, ...learned], normal);
  };
  element("marks").onclick = ({ target }) => {
    target.ariaPressed = !element("overlay").toggleAttribute("hidden");
  };
  redraw();
}
