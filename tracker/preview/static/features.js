// Paints the built-in face's eyes, brows and mouth, in the units of figure.js, for projection onto its skin.

export const PAINT_SPAN = 2.2;

const DARK = "#33232b";
const LIPS = "#cf6f68";

export function paintFeatures(pen, weights) {
  const size = pen.canvas.width;
  pen.reset();
  pen.setTransform(size / PAINT_SPAN, 0, 0, -size / PAINT_SPAN, size / 2, size / 2);
  pen.lineCap = pen.lineJoin = "round";
  for (const [side, sign] of [
    ["Left", 1],
    ["Right", -1],
  ]) {
    const weight = (stem) => weights[stem + side] ?? weights[stem];
    pen.save();
    pen.scale(sign, 1); // so that +x is outwards on both sides
    paintCheek(pen, weight);
    paintBrow(pen, weight);
    paintEye(pen, weight, sign);
    pen.restore();
  }
  paintMouth(pen, weights);
}

function fill(pen, path, colour) {
  pen.fillStyle = colour;
  pen.fill(path);
}

function stroke(pen, path, colour, width) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke(path);
}

function oval(x, y, halfWidth, halfHeight = halfWidth) {
  const path = new Path2D();
  path.ellipse(x, y, halfWidth, halfHeight, 0, 0, 2 * Math.PI);
  return path;
}

/** Cubic curves through the first point and every third after it. */
const curve = (start, ...points) => new Path2D(`M ${start} C ${points.join(" ")}`);

function glow(pen, x, y, radius, colour, strength) {
  const gradient = pen.createRadialGradient(x, y, 0, x, y, radius);
  gradient.addColorStop(0, `rgb(${colour} / ${strength})`);
  gradient.addColorStop(1, `rgb(${colour} / 0)`);
  fill(pen, oval(x, y, radius), gradient);
}

function paintCheek(pen, weight) {
  const lift = Math.max(weight("cheekSquint"), weight("mouthSmile"));
  glow(pen, 0.5, -0.3 + 0.06 * lift, 0.26, "235 105 100", 0.3 + 0.2 * lift);
  glow(pen, 0.03, -0.27, 0.14, "150 80 60", 0.3); // the nose's shadow
  const crease = curve([0.08, -0.04], [0.13, -0.05], [0.18, -0.1], [0.2, -0.17]);
  stroke(pen, crease, `rgb(150 80 60 / ${0.7 * weight("noseSneer")})`, 0.02);
}

function paintBrow(pen, weight) {
  const down = weight("browDown");
  const inner = 0.37 + 0.13 * weight("browInnerUp") - 0.12 * down;
  const outer = 0.34 + 0.13 * weight("browOuterUp") - 0.02 * down;
  const arch = (inner + outer) / 2 + 0.055 - 0.03 * down;
  const [start, end] = [
    [0.17 - 0.04 * down, inner],
    [0.53, outer],
  ];
  const brow = curve(
    start,
    [0.28, arch + 0.01],
    [0.42, arch + 0.02],
    end,
    [0.42, arch - 0.01],
    [0.28, arch - 0.02],
    start,
  );
  fill(pen, brow, "#45333d");
  stroke(pen, brow, "#45333d", 0.045);
}

function paintEye(pen, weight, sign) {
  const blink = weight("eyeBlink");
  const lookUp = weight("eyeLookUp") - weight("eyeLookDown");
  const lowerOpen = -0.15 + 0.08 * weight("eyeSquint") + 0.04 * weight("cheekSquint");
  const lower = lowerOpen + (-0.08 - lowerOpen) * blink;
  const upper = lower + (0.2 + 0.07 * weight("eyeWide") + 0.03 * lookUp - lower) * (1 - blink);
  const [inner, outer] = [
    [-0.165, -0.01],
    [0.17, 0.005],
  ];
  const upperLid = [inner, [-0.14, upper], [0.13, upper], outer];
  const opening = curve(...upperLid, [0.14, lower], [-0.12, lower], inner);

  pen.translate(0.34, 0.07);
  glow(pen, 0, 0.03, 0.26, "170 95 75", 0.3);
  pen.save();
  pen.clip(opening);
  fill(pen, opening, "#fff");
  const [x, y] = [0.09 * (weight("eyeLookOut") - weight("eyeLookIn")) - 0.008, 0.02 + 0.07 * lookUp];
  fill(pen, oval(x, y, 0.104), "#14504d");
  fill(pen, oval(x, y - 0.006, 0.086), "#2c9c8a");
  fill(pen, oval(x, y, 0.053), "#101820");
  fill(pen, oval(x - 0.036 * sign, y + 0.038, 0.024), "#fff");
  stroke(pen, curve(...upperLid), "#0003", 0.075);
  pen.restore();
  stroke(pen, curve(...upperLid), DARK, 0.03);
}

function paintMouth(pen, weights) {
  const { jawOpen, mouthClose, mouthFunnel, mouthPucker } = weights;
  const jawSide = weights.jawLeft - weights.jawRight;
  const drop = 0.4 * Math.max(0, jawOpen - mouthClose);
  const roundness = Math.max(mouthFunnel, mouthPucker, 0.7 * jawOpen);
  const [left, right] = [
    ["Left", 1],
    ["Right", -1],
  ].map(([side, sign]) => {
    const weight = (stem) => weights[`mouth${stem}${side}`];
    const pull = 0.12 * weight("Smile") + 0.1 * weight("Stretch") + 0.04 * weight("Dimple");
    const x = sign * (0.22 + pull) * (1 - 0.55 * Math.max(mouthPucker, 0.7 * mouthFunnel));
    const y = 0.025 + 0.11 * weight("Smile") - 0.11 * weight("Frown") - 0.03 * weight("Stretch") - 0.25 * drop;
    const handle = x * (0.45 + 0.55 * roundness);
    const top = 0.08 * weight("UpperUp") + 0.07 * mouthFunnel + 0.03 * weights.mouthShrugUpper + 0.1 * drop;
    const bottom = top - 0.08 * weight("UpperUp") - 0.16 * mouthFunnel - 0.1 * weight("LowerDown") - 1.2 * drop;
    return { corner: [x, y], top: [handle, top - 0.015], bottom: [handle + 0.1 * jawSide * drop, bottom - 0.015] };
  });
  const opening = curve(right.corner, right.top, left.top, left.corner, left.bottom, right.bottom, right.corner);
  const thinning =
    (weights.mouthPressLeft + weights.mouthPressRight + weights.mouthRollLower + weights.mouthRollUpper) / 6;
  const fullness = 0.06 * (1 - thinning) + 0.05 * mouthPucker;
  const [up, down] = [([x, y]) => [x, y + 0.7 * fullness], ([x, y]) => [x, y - fullness]];
  const lips = curve(
    right.corner,
    up(right.top),
    up(left.top),
    left.corner,
    down(left.bottom),
    down(right.bottom),
    right.corner,
  );

  pen.translate(
    0.14 * (weights.mouthLeft - weights.mouthRight) + 0.06 * jawSide,
    -0.52 + 0.04 * weights.mouthShrugLower - 0.1 * Math.min(jawOpen, mouthClose),
  );
  fill(pen, lips, LIPS);
  stroke(pen, lips, LIPS, 0.025);
  pen.save();
  pen.clip(opening);
  fill(pen, opening, "#4a1722");
  fill(pen, oval(0, -0.09 - 0.95 * drop, 0.16, 0.06 + 0.2 * drop), "#e0707a");
  fill(pen, oval(0, 0.09, 0.36, 0.145 + 0.04 * drop), "#fff");
  pen.restore();
  stroke(pen, opening, "#7d3338", 0.014);
  fill(pen, oval(0, -0.1 - 0.5 * drop, 0.11 * weights.tongueOut, 0.14 * weights.tongueOut), "#e0707a");
}
