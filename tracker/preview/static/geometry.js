// The stream's frame: +x is the picture's right, +y up, +z towards the camera.

/** The head's three axes, which are the columns of Ry(yaw) · Rx(pitch) · Rz(roll), for angles in degrees. */
export function headAxes({ yaw, pitch, roll }) {
  const m = new DOMMatrix().rotate(0, yaw, 0).rotate(pitch, 0, 0).rotate(0, 0, roll);
  return [
    [m.m11, m.m12, m.m13],
    [m.m21, m.m22, m.m23],
    [m.m31, m.m32, m.m33],
  ];
}

/** Give a canvas one pixel for each of the screen's. */
export function fitToScreen(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
