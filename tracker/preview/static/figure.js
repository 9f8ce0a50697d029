// The built-in face's mesh, made of stretched spheres. The head's radius is about 1; +x is its left, +z its front.
import { headAxes } from "./geometry.js";

export const VERTEX_LAYOUT = { position: 3, normal: 3, colour: 3, role: 2 };

const SKIN = [0.93, 0.71, 0.57];
const FLUSHED_SKIN = [0.93, 0.66, 0.54];
const SHADED_SKIN = [0.8, 0.56, 0.45];
const HAIR = [0.27, 0.2, 0.24];
const SHIRT = [0.16, 0.6, 0.53];
const COLLAR = [0.22, 0.74, 0.63];

const add = (a, b, factor = 1) => a.map((value, axis) => value + factor * b[axis]);
const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];

/** A shape is a function from the unit sphere to space. */
function egg(centre, radii, { yaw = 0, pitch = 0, roll = 0 } = {}) {
  const axes = headAxes({ yaw, pitch, roll });
  return (unit) => axes.reduce((point, axis, index) => add(point, axis, unit[index] * radii[index]), centre);
}

function skull([x, y, z]) {
  const low = Math.max(0, -y);
  const fuller = (value) => value * (1.12 - 0.12 * value * value);
  return [0.86 * fuller(x) * (1 - 0.14 * low * low), 1.02 * y, 0.86 * fuller(z) + 0.26 * low * low];
}

const PARTS = [
  { shape: skull, colour: SKIN, face: 1, rings: 36 },
  { shape: egg([0, -0.2, 0.86], [0.125, 0.1, 0.15]), colour: FLUSHED_SKIN },
  ...[-1, 1].flatMap((side) => [
    {
      shape: egg([0.87 * side, -0.1, 0], [0.15, 0.21, 0.08], { yaw: 25 * side, roll: -12 * side }),
      colour: FLUSHED_SKIN,
    },
    {
      shape: egg([0.91 * side, -0.1, 0.035], [0.075, 0.125, 0.04], { yaw: 25 * side, roll: -12 * side }),
      colour: SHADED_SKIN,
    },
    { shape: egg([0.76 * side, 0.33, 0.14], [0.16, 0.4, 0.3], { roll: 10 * side }), colour: HAIR },
  ]),
  { shape: egg([0, 0.3, -0.2], [0.96, 0.9, 0.92]), colour: HAIR, rings: 24 },
  { shape: egg([-0.2, 0.86, 0.38], [0.66, 0.3, 0.44], { roll: 22, yaw: -10 }), colour: HAIR, rings: 20 },
  { shape: egg([0.02, 1.04, 0.2], [0.58, 0.24, 0.46], { roll: 14 }), colour: HAIR },
  { shape: egg([0.52, 0.76, 0.3], [0.42, 0.22, 0.36], { roll: -48, yaw: 15 }), colour: HAIR },
  { shape: egg([0, -1.05, -0.15], [0.34, 0.75, 0.34]), colour: SHADED_SKIN, turn: 0.3 },
  { shape: egg([0, -1.47, -0.2], [0.56, 0.19, 0.52], { pitch: 16 }), colour: COLLAR, turn: 0 },
  { shape: egg([0, -2.35, -0.25], [1.35, 1.0, 0.7]), colour: SHIRT, turn: 0, rings: 24 },
];

export function buildFigure() {
  const vertices = [];
  const triangles = [];
  for (const { shape, colour, face = 0, turn = 1, rings = 14 } of PARTS) {
    const spokes = 2 * rings;
    const at = (ring, spoke) => {
      const [down, around] = [(Math.PI * ring) / rings, (2 * Math.PI * spoke) / spokes];
      return shape([Math.sin(down) * Math.sin(around), Math.cos(down), Math.sin(down) * Math.cos(around)]);
    };
    for (let ring = 0; ring <= rings; ring++) {
      const offPole = Math.min(Math.max(ring, 0.1), rings - 0.1);
      for (let spoke = 0; spoke <= spokes; spoke++) {
        const near = at(offPole, spoke);
        const normal = cross(add(at(offPole + 0.01, spoke), near, -1), add(at(offPole, spoke + 0.01), near, -1));
        const [here, below] = [vertices.length, vertices.length + spokes + 1];
        vertices.push([
          ...at(ring, spoke),
          ...normal.map((value) => value / Math.hypot(...normal)),
          ...colour,
          turn,
          face,
        ]);
        if (ring < rings && spoke < spokes) triangles.push(here, below, here + 1, here + 1, below, below + 1);
      }
    }
  }
  return { vertices: new Float32Array(vertices.flat()), triangles: new Uint16Array(triangles) };
}
