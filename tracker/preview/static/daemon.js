// The daemon's status and commands. It holds all the state, so every tab shows the same.
import { notify, sentence } from "./dom.js";

const POLL_MS = { usual: 500, guiding: 150 };
const PATIENCE_MS = { status: 3000, other: 10_000 }; // a change may wait for a busy disk, and then still take effect

const isTable = (value) => value?.constructor === Object;

function merged(base, over) {
  const inner = ([key, value]) => [key, isTable(value) && isTable(base[key]) ? merged(base[key], value) : value];
  return { ...base, ...Object.fromEntries(Object.entries(over).map(inner)) };
}

/** `onChange()` is called whenever `status` or `link` may have changed. */
export function connectControl(onChange) {
  let queue = Promise.resolve(); // one request at a time, so that an old answer never follows a new one
  let unsent = null; // settings that wait in the queue, which a moving slider adds to

  async function post(request) {
    try {
      const signal = AbortSignal.timeout(PATIENCE_MS[request.command] ?? PATIENCE_MS.other);
      const options = { method: "POST", body: JSON.stringify(request), signal };
      const reply = await (await fetch("/control", options)).json();
      daemon.link = "up";
      if (reply.settings) daemon.status = reply;
      return reply;
    } catch (error) {
      daemon.link = error.name === "TimeoutError" ? "silent" : "down";
      return { error: "Facewire did not answer" };
    } finally {
      if (!unsent) onChange(); // or a slider would jump back under the user's hand
    }
  }

  const enqueue = (request) => (queue = queue.then(() => post(request())));

  function reported({ error }, success) {
    if (error || success) notify(error ? sentence(error) : success, Boolean(error));
    return !error;
  }

  const daemon = {
    status: null,
    link: "up",
    ask: (command) => enqueue(() => ({ command })),

    /** Resolve to whether it worked. The user is told if not, and else of any `success`. */
    command: async (request, success) => reported(await enqueue(() => request), success),

    /** Change settings as the user moves a control. Null takes a change back. */
    adjust(settings) {
      const waiting = unsent;
      unsent = merged(unsent ?? {}, settings);
      if (waiting) return;
      enqueue(() => {
        const request = { command: "set", settings: unsent };
        unsent = null;
        return request;
      }).then(reported);
    },
  };

  (async function poll() {
    if (!document.hidden) await daemon.ask("status");
    setTimeout(poll, POLL_MS[daemon.status?.guide ? "guiding" : "usual"]);
  })();
  return daemon;
}
