// Connects the daemon to the parts of the page.
import { createAvatar } from "./avatar.js";
import { createBars } from "./bars.js";
import { createOverlay } from "./overlay.js";

const RECONNECT_MS = 1000;
const STARTING_MS = 1500;
const NOTICE_MS = 5000;
const STATES = {
  tracking: ["Tracking", ""],
  searching: ["Searching", "Looking for a face"],
  paused: ["Paused", "Tracking is paused"],
  no_source: ["No source", "Waiting for the camera or stream"],
  starting: ["Starting", "The tracker is starting. Its first run takes longer."],
  offline: ["Offline", "Facewire is not running. This page reconnects by itself."],
};

const element = (id) => document.getElementById(id);
const scheme = await (await fetch("/scheme")).json();
const drawOverlay = createOverlay(element("camera"), scheme);
const drawBars = createBars(element("weights"), scheme.weights);
const driveAvatar = createAvatar(element("avatar"), scheme.weights);
element("no-webgl").hidden = Boolean(driveAvatar);

// Screen readers announce a live region whenever it is written, even with the same words.
function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function show({ result, fps, milliseconds }, picture) {
  const face = result.faces.find(({ primary }) => primary);
  const [label, hint] = STATES[result.state];
  write("state", label);
  element("state").dataset.state = result.state;
  write("hint", hint);
  element("hint").hidden = !hint;
  write("fps", fps?.toFixed(0) ?? "–");
  write("milliseconds", milliseconds?.toFixed(2) ?? "–");
  write("source", picture ? `${result.size.join(" × ")} · ${result.model}` : "");
  for (const angle of ["yaw", "pitch", "roll"]) write(angle, face ? `${Math.round(face.relative_pose[angle])}°` : "–");
  for (const button of document.querySelectorAll("button")) button.disabled = !result.run;
  element("mirror").ariaPressed = Boolean(result.mirrored);
  element("pause").ariaPressed = result.state === "paused";
  if (picture) document.querySelector("main").style.setProperty("--aspect", picture.width / picture.height);
  drawOverlay(result, picture);
  drawBars(face?.expression);
  driveAvatar?.(face);
}

const showState = (state) => show({ result: { state, faces: [] } }, null);
let socket;

// A hidden tab stays away, so that the daemon does no work for it.
function connect() {
  if (socket || document.hidden) return;
  const own = (socket = new WebSocket(`ws://${location.host}/picture`));
  let news;
  own.onopen = () => setTimeout(() => own.readyState === WebSocket.OPEN && !news && showState("starting"), STARTING_MS);
  own.onmessage = async ({ data }) => {
    if (typeof data === "string") {
      news = JSON.parse(data);
      return;
    }
    const picture = data.size ? await createImageBitmap(data) : null;
    requestAnimationFrame(() => {
      if (own.readyState === WebSocket.OPEN) {
        own.send("drawn");
        show(news, picture);
      }
      picture?.close();
    });
  };
  own.onclose = () => {
    socket = null;
    if (!document.hidden) showState("offline");
    setTimeout(connect, RECONNECT_MS);
  };
}

let noticeTimer;

function notify(text, failed) {
  const notice = element("notice");
  notice.textContent = text;
  notice.classList.toggle("error", failed);
  notice.hidden = !text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
}

async function press(command, success = "") {
  const { error } = await fetch("/control", { method: "POST", body: JSON.stringify({ command }) })
    .then((response) => response.json())
    .catch(() => ({ error: "Facewire did not answer" }));
  notify(error ? `${error[0].toUpperCase()}${error.slice(1)}.` : success, Boolean(error));
}

element("calibrate").onclick = () => press("calibrate", "Calibrated. This is now your rest face and pose.");
element("reset").onclick = () => press("reset", "Calibration dropped. Your rest face is being learned afresh.");
element("mirror").onclick = () => press("mirror");
element("pause").onclick = () => press(element("pause").ariaPressed === "true" ? "resume" : "pause");
document.addEventListener("visibilitychange", () => (document.hidden ? socket?.close() : connect()));
connect();
