// The 52 weights as bars, a left and a right one sharing a row.

const GROUPS = [
  ["Eyes", /^eye/],
  ["Brows, jaw", /^(brow|cheek|nose|jaw)/],
  ["Mouth", /^mouth.*(Left|Right)$/],
  ["Lips", /./],
];

function add(parent, tag, className, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

/** Fill `container`, and return a function that shows a map of weights, or zeros for none. */
export function createBars(container, names) {
  const bars = new Map();
  for (const group of GROUPS) {
    const members = names.filter((name) => GROUPS.find(([, pattern]) => pattern.test(name)) === group);
    const paired = members.some((name) => name.endsWith("Left"));
    const grid = add(container, "div", "group");
    add(grid, "h2", "", group[0]);
    for (const side of ["Left", "Right"]) add(grid, "span", "side", paired ? side : "");
    for (const name of members.filter((name) => !name.endsWith("Right"))) {
      const stem = name.replace(/Left$/, "");
      add(grid, "span", "name", /[A-Z]/.test(stem) ? stem : `${stem} sideways`);
      for (const weight of stem === name ? [name] : [name, `${stem}Right`]) {
        const bar = add(grid, "div", stem === name ? "bar whole" : "bar");
        Object.assign(bar, { role: "meter", title: weight, ariaValueMax: 1, ariaValueNow: 0 });
        add(bar, "div", "");
        bars.set(weight, bar);
      }
    }
  }
  return (weights) => {
    for (const [name, bar] of bars) {
      const value = (weights?.[name] ?? 0).toFixed(2);
      if (bar.ariaValueNow === value) continue;
      bar.ariaValueNow = value;
      bar.firstChild.style.transform = `scaleX(${value})`;
    }
  };
}
