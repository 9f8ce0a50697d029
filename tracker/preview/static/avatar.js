// The built-in 3D face. It sees only what an avatar is sent: the relative pose and the weights.
import { PAINT_SPAN, paintFeatures } from "./features.js";
import { buildFigure, VERTEX_LAYOUT } from "./figure.js";
import { fitToScreen, headAxes } from "./geometry.js";

const EASE_MS = { found: 200, lost: 600 };
const REST_POSE = { yaw: 0, pitch: 0, roll: 0, x: 0, y: 0, z: 0 };

const VERTEX_SHADER = `#version 300 es
in vec3 position, normal, colour;
in vec2 role; // how much of the head's turn this vertex takes, and whether it is the skin of the face
uniform mat3 turn;
uniform vec3 shift, jaw;
uniform vec2 zoom;
uniform float puff;
out vec3 facing, tint;
out vec3 onFace;

void main() {
  vec3 p = position;
  float front = role.y * smoothstep(-0.45, 0.35, p.z);
  p += jaw * front * (1.0 - smoothstep(-0.85, -0.3, p.y));
  p.x *= 1.0 + 0.16 * puff * front * exp(-pow(abs(p.y + 0.45) * 3.2, 2.0));
  onFace = vec3(p.xy, role.y * position.z);

  const vec3 pivot = vec3(0.0, -0.8, -0.2);
  p = mix(p, turn * (p - pivot) + pivot, role.x) + shift;
  facing = mix(normal, turn * normal, role.x);
  tint = colour;
  float depth = 1.0 - p.z / 9.0;
  gl_Position = vec4((p.xy + vec2(0.0, 0.17)) * zoom, -p.z / 9.0 * depth, depth);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 facing, tint, onFace;
uniform sampler2D features;
out vec4 pixel;

void main() {
  vec4 paint = texture(features, 0.5 + vec2(onFace.x, -onFace.y) / ${PAINT_SPAN.toFixed(1)}) * step(0.05, onFace.z);
  vec3 surface = tint * (1.0 - paint.a) + paint.rgb;
  vec3 n = normalize(facing);
  vec3 key = normalize(vec3(-0.45, 0.6, 0.75));
  vec3 light = mix(vec3(0.56, 0.47, 0.52), vec3(1.08, 1.05, 1.0), smoothstep(-0.45, 1.0, dot(n, key)));
  float sheen = pow(max(dot(n, normalize(key + vec3(0.0, 0.0, 1.0))), 0.0), 24.0);
  float rim = pow(1.0 - min(abs(n.z), 1.0), 2.5) * smoothstep(-0.3, 0.8, n.x);
  pixel = vec4(surface * light + 0.06 * sheen + rim * vec3(0.1, 0.38, 0.36), 1.0);
}`;

/** Return a function that takes each new face of the stream, or nothing for no face. Null without WebGL. */
export function createAvatar(canvas, names) {
  const gl = canvas.getContext("webgl2");
  if (!gl) return null;
  let draw = createRenderer(gl);
  canvas.addEventListener("webglcontextlost", (event) => event.preventDefault()); // asks for it back
  canvas.addEventListener("webglcontextrestored", () => (draw = createRenderer(gl)));

  const rest = { ...REST_POSE, ...Object.fromEntries(names.map((name) => [name, 0])) };
  let [origin, shown, goal] = [rest, rest, rest];
  let subject;
  let began = -Infinity;
  let request;

  function animate() {
    const progress = Math.min(1, (performance.now() - began) / (goal === rest ? EASE_MS.lost : EASE_MS.found));
    const share = progress * progress * (3 - 2 * progress);
    shown = Object.fromEntries(Object.entries(origin).map(([key, from]) => [key, from + (goal[key] - from) * share]));
    draw(shown);
    cancelAnimationFrame(request);
    if (progress < 1) request = requestAnimationFrame(animate);
  }

  new ResizeObserver(animate).observe(canvas);
  return (face) => {
    if (face?.id !== subject) [origin, subject, began] = [shown, face?.id, performance.now()];
    else if (!face) return;
    goal = face ? { ...face.relative_pose, ...face.expression } : rest;
    animate();
  };
}

function createRenderer(gl) {
  const program = gl.createProgram();
  for (const [kind, source] of [
    [gl.VERTEX_SHADER, VERTEX_SHADER],
    [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
  ]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);

  const { vertices, triangles } = buildFigure();
  for (const [kind, data] of [
    [gl.ARRAY_BUFFER, vertices],
    [gl.ELEMENT_ARRAY_BUFFER, triangles],
  ]) {
    gl.bindBuffer(kind, gl.createBuffer());
    gl.bufferData(kind, data, gl.STATIC_DRAW);
  }
  const stride = 4 * Object.values(VERTEX_LAYOUT).reduce((sum, size) => sum + size);
  let offset = 0;
  for (const [name, size] of Object.entries(VERTEX_LAYOUT)) {
    const attribute = gl.getAttribLocation(program, name);
    gl.enableVertexAttribArray(attribute);
    gl.vertexAttribPointer(attribute, size, gl.FLOAT, false, stride, offset);
    offset += 4 * size;
  }

  gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
  gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
  gl.enable(gl.DEPTH_TEST);
  gl.enable(gl.CULL_FACE);
  const pen = new OffscreenCanvas(512, 512).getContext("2d", { willReadFrequently: true });
  const uniform = (name) => gl.getUniformLocation(program, name);

  return (values) => {
    fitToScreen(gl.canvas);
    const { width, height } = gl.canvas;
    const zoom = 0.56 * Math.min(width, height);
    paintFeatures(pen, values);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, pen.canvas);
    gl.uniformMatrix3fv(uniform("turn"), false, headAxes(values).flat());
    // Softly limited, so that the figure stays in view however far the user leans.
    gl.uniform3f(
      uniform("shift"),
      0.7 * Math.tanh(7 * values.x),
      0.3 * Math.tanh(9 * values.y),
      Math.tanh(7 * values.z),
    );
    gl.uniform3f(
      uniform("jaw"),
      0.13 * (values.jawLeft - values.jawRight),
      -0.24 * values.jawOpen,
      0.12 * values.jawForward,
    );
    gl.uniform1f(uniform("puff"), values.cheekPuff);
    gl.uniform2f(uniform("zoom"), zoom / width, zoom / height);
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawElements(gl.TRIANGLES, triangles.length, gl.UNSIGNED_SHORT, 0);
  };
}
