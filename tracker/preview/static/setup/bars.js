// The weights as bars, a left and a right one sharing a row. Choosing a row opens its response.
import { make } from "../dom.js";

const GROUPS = [
  ["Eyes", /^eye/],
  ["Brows, jaw", /^(brow|cheek|nose|jaw)/],
  ["Mouth", /^mouth.*(Left|Right)$/],
  ["Lips", /./],
];

function createMeter(name, className = "bar") {
  return make("span", { className, role: "meter", ariaLabel: name, ariaValueMax: 1, ariaValueNow: 0 }, make("span"));
}

function showMeters(meters, valueOf) {
  for (const [name, meter] of meters) {
    const value = valueOf(name).toFixed(2);
    if (meter.ariaValueNow === value) continue;
    meter.ariaValueNow = value;
    meter.firstChild.style.transform = `scaleX(${value})`;
  }
}

/** Add a bar for each vowel, and return a function that shows a face's `visemes`. */
export function createVowels(container, names) {
  const meters = new Map(names.map((name) => [name, createMeter(`vowel ${name}`)]));
  for (const [name, meter] of meters) container.append(make("div", {}, name, meter));
  return (visemes) => showMeters(meters, (name) => visemes?.[name] ?? 0);
}

/** Fill `container`. `onChoose(label, weights)` is given a row's one weight, or its left and its right. */
export function createBars(container, names, first, onChoose) {
  const [bars, rows] = [new Map(), new Map()];

  function createRow(name) {
    const stem = name.replace(/Left$/, "");
    const label = /[A-Z]/.test(stem) ? stem : `${stem} sideways`;
    const weights = stem === name ? [name] : [name, `${stem}Right`];
    const choose = () => onChoose(label, weights);
    const radio = make("input", {
      type: "radio",
      name: "weight",
      ariaLabel: label,
      checked: label === first,
      onchange: choose,
    });
    const row = make("label", { className: "weight" }, radio, make("span", { className: "name" }, label));
    for (const weight of weights) {
      bars.set(weight, row.appendChild(createMeter(weight, stem === name ? "bar whole" : "bar")));
    }
    rows.set(row, weights);
    if (radio.checked) choose();
    return row;
  }

  for (const group of GROUPS) {
    const members = names.filter((name) => GROUPS.find(([, pattern]) => pattern.test(name)) === group);
    const sides = members.some((name) => name.endsWith("Left")) ? ["Left", "Right"] : [];
    const heading = make(
      "div",
      {},
      make("h2", {}, group[0]),
      ...sides.map((side) => make("span", { className: "side" }, side)),
    );
    const lefts = members.filter((name) => !name.endsWith("Right"));
    container.append(make("div", { className: "group" }, heading, ...lefts.map(createRow)));
  }

  // On a phone the list scrolls, and must open on the row whose response is shown under it.
  new ResizeObserver(() => {
    const row = container.querySelector(":checked").closest(".weight").getBoundingClientRect();
    const list = container.getBoundingClientRect();
    container.scrollTop += row.top - list.top - (list.height - row.height) / 2;
  }).observe(container);

  return {
    show: (valueOf) => showMeters(bars, valueOf),
    mark(isTuned) {
      for (const [row, weights] of rows) row.classList.toggle("tuned", weights.some(isTuned));
    },
  };
}
