// Calibrating at once or with the guide, which the daemon runs, and taking a calibration back.
import { confirmed, element, keepChildren, make, notify, sentence, write } from "../dom.js";

const list = (names) => new Intl.ListFormat("en-GB").format(names);

function findings({ failure, seen, unseen }) {
  if (failure) return [[sentence(failure), "bad"]];
  const lines = [];
  if (seen.length) lines.push([`Learned: ${list(seen)}.`, "good"]);
  if (unseen.length)
    lines.push([`Not seen: ${list(unseen)}. These keep their defaults; more light may help.`, "warning"]);
  return lines;
}

export function createCalibration(daemon) {
  const [start, cancel, reset, undo] = ["guide-start", "guide-cancel", "reset", "undo"].map(element);
  const opener = document.querySelector('[aria-controls="calibration-panel"]');

  element("calibrate").onclick = () =>
    daemon.command({ command: "calibrate" }, "Calibrated. This is now your resting face and pose.");
  start.onclick = async () => {
    if (await daemon.command({ command: "guide" })) cancel.focus();
  };
  cancel.onclick = () => daemon.command({ command: "cancel" });
  reset.onclick = async () => {
    const { profile, changed } = daemon.status;
    const dropped = changed.includes("reach") ? "the ranges that the guide learned" : "pose";
    const question = `Drop your resting face and ${dropped}?${profile ? ` They are deleted from the profile “${profile}” too.` : ""} You can undo this until Facewire stops.`;
    if (!(await confirmed(question, "Drop the calibration"))) return;
    if (await daemon.command({ command: "reset" }, "Calibration dropped.")) undo.focus();
  };
  undo.onclick = async () => {
    if (await daemon.command({ command: "undo" }, "The calibration is as it was before.")) start.focus();
  };

  function showGuide(guide, guided) {
    if (!guide && !element("guide").hidden) {
      if (document.activeElement === cancel) (start.checkVisibility() ? start : opener).focus();
      if (guided?.failure) notify(sentence(guided.failure), true);
      else if (guided) notify(guided.unseen.length ? `Calibrated, except for ${list(guided.unseen)}.` : "Calibrated.");
    }
    element("guide").hidden = !guide;
    if (!guide) return;
    write(element("guide-step"), `Step ${guide.number} of ${guide.steps}`);
    write(element("guide-prompt"), guide.prompt);
    element("guide-progress").value = guide.progress;
  }

  function showStatus({ calibrated, can_undo, guide, guided, changed }) {
    const ranges = changed.includes("reach");
    const [summary, state] = calibrated
      ? [
          `Calibrated${ranges ? ", with ranges" : ""}`,
          `Your resting face and pose are set${ranges ? ", and so is how far your face moves" : ""}.`,
        ]
      : ["Automatic", "There is no calibration. Facewire learns your resting face by itself."];
    write(element("calibration-summary"), summary, calibrated ? "good" : "");
    write(element("calibration-state"), state);
    reset.hidden = !(calibrated || ranges);
    undo.hidden = !can_undo;
    const lines = guided ? findings(guided) : [];
    keepChildren(element("guided"), [...lines.keys()], () => make("p")).forEach((line, index) =>
      write(line, ...lines[index]),
    );
    showGuide(guide, guided);
  }

  return { showStatus };
}
