// Connects the daemon to the parts of the page.
import { createAvatar } from "./avatar.js";
import { connectControl } from "./daemon.js";
import { element, sentence, write } from "./dom.js";
import { createOverlay } from "./overlay.js";
import { watchPictures } from "./pictures.js";
import { createRecording } from "./recording.js";
import { createSetup } from "./setup/setup.js";

const RETRY_MS = 1000;
const STALE_MS = 2500; // even a paused daemon sends several messages in this time
const TICK_MS = 500;
const STATES = {
  tracking: ["Tracking", "good", ""],
  searching: ["Searching", "warning", "Looking for a face"],
  paused: ["Paused", "", "Tracking is paused, and the camera is off."],
  no_source: ["No source", "bad", "Waiting for the camera or stream"],
  connecting: ["Connecting", "", ""],
  starting: ["Starting", "", ""],
  silent: ["Not responding", "bad", "Facewire sends nothing. This page goes on when it does; if not, restart it."],
  offline: ["Offline", "bad", "Facewire is not running. This page reconnects by itself."],
};
const AWAITED = {
  tracker: "Loading the tracker",
  compiler: "Compiling the tracker for this computer. This happens once, and takes up to half a minute.",
  source: "Waiting for the first frame from the camera or stream",
};
const NOTHING = { result: { faces: [] } };

async function fetchScheme() {
  for (;;) {
    try {
      return await (await fetch("/scheme", { signal: AbortSignal.timeout(STALE_MS) })).json();
    } catch {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

const scheme = await fetchScheme();
const daemon = connectControl(showStatus);
const makePrimary = (face) => daemon.command({ command: "primary", face });
const drawOverlay = createOverlay(element("camera"), scheme, makePrimary);
const driveAvatar = createAvatar(element("avatar"), scheme.weights);
const setup = createSetup(daemon, scheme, makePrimary);
const showRecording = createRecording(daemon);
element("no-webgl").hidden = Boolean(driveAvatar);

let streamed = null; // the last frame's state, while it is fresh
let quietMs = 0; // counted in ticks and not by the clock, so that a busy browser does not blame the daemon

function showFrame(news, picture) {
  const { result, fps, milliseconds } = news;
  const face = result.faces.find(({ primary }) => primary);
  const speed = fps ? ` · ${fps.toFixed(0)} fps · ${milliseconds.toFixed(2)} ms a frame` : "";
  const angles = ["yaw", "pitch", "roll"].map((angle) => `${angle} ${Math.round(face?.relative_pose[angle])}°`);
  write(element("speed"), picture ? result.size.join(" × ") + speed : "");
  write(element("angles"), face ? angles.join(" · ") : "");
  if (picture) document.querySelector("main").style.setProperty("--aspect", picture.width / picture.height);
  drawOverlay(result, picture);
  driveAvatar?.(face);
  setup.showFrame(news);
}

function showState() {
  const { status, link } = daemon;
  const stale = quietMs > STALE_MS;
  if (streamed && (stale || link === "down")) {
    streamed = null;
    showFrame(NOTHING, null); // a frozen picture would pass for a live one
  }
  const starting = link === "up" && status?.state === "starting";
  const state = streamed ?? (link === "down" ? "offline" : starting ? "starting" : stale ? "silent" : "connecting");
  const [label, tone, usualHint] = STATES[state];
  const cause = { no_source: status?.trouble && sentence(status.trouble), starting: AWAITED[status?.waiting_for] };
  const hint = cause[state] || usualHint;
  write(element("state"), label, tone);
  write(element("hint"), hint);
  element("hint").hidden = !hint;
}

function showStatus() {
  const { status, link } = daemon;
  if (status?.state === "starting" || link === "down") quietMs = 0;
  showState();
  for (const controls of document.querySelectorAll("fieldset")) controls.disabled = !status || link === "down";
  if (!status) return;
  element("mirror").ariaPressed = status.mirrored;
  write(element("pause"), status.paused ? "Resume" : "Pause");
  element("pause").classList.toggle("primary", status.paused);
  showRecording(status);
  setup.showStatus(status);
}

element("mirror").onclick = () => daemon.command({ command: "mirror" });
element("pause").onclick = () => daemon.command({ command: daemon.status.paused ? "resume" : "pause" });
document.addEventListener("visibilitychange", () => (quietMs = 0));
const isDrawing = watchPictures((news, picture) => {
  [streamed, quietMs, daemon.link] = [news.result.state, 0, "up"];
  showFrame(news, picture);
  showState();
});
setInterval(() => {
  if (!isDrawing()) quietMs += TICK_MS;
  showState();
}, TICK_MS);
