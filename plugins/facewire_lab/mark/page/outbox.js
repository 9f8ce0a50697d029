// Edits on their way to the disk. Each stays in the browser's storage until the server has written it,
// so it outlives a closed tab, a stopped server and a full disk.

const PREFIX = "facewire-mark-1:";
const RETRY_MS = 1500;

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("cannot reach 'facewire lab mark'; start it again");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

export class Outbox {
  /** Picture id -> { points, revision, failure }; the revision is that of the file which the edit was made on. */
  edits = new Map();
  #sending = false;
  #retry;

  constructor(onSaved, onChange) {
    this.onSaved = onSaved;
    this.onChange = onChange;
  }

  /** Take up the edits to these pictures that an earlier visit could not deliver. */
  recover(ids) {
    for (const id of ids) {
      const kept = withStorage((storage) => JSON.parse(storage.getItem(PREFIX + id)));
      if (kept) this.edits.set(id, kept);
    }
    return this.#send();
  }

  put(id, points, revision) {
    const failure = this.edits.get(id)?.failure;
    this.edits.set(id, { points, revision, failure });
    withStorage((storage) => storage.setItem(PREFIX + id, JSON.stringify({ points, revision })));
    this.onChange();
    this.#send();
  }

  drop(id) {
    const points = JSON.stringify(this.edits.get(id)?.points);
    this.edits.delete(id);
    withStorage((storage) => {
      // Another tab may have put an edit of its own there since.
      if (JSON.stringify(JSON.parse(storage.getItem(PREFIX + id))?.points) === points) storage.removeItem(PREFIX + id);
    });
  }

  inConflict(id) {
    return this.edits.get(id)?.failure?.status === 409;
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    clearTimeout(this.#retry);
    for (const id of [...this.edits.keys()]) {
      if (this.edits.has(id) && !this.inConflict(id)) await this.#deliver(id);
    }
    this.#sending = false;
    const waiting = [...this.edits].filter(([id]) => !this.inConflict(id));
    if (waiting.length) {
      this.#retry = setTimeout(() => this.#send(), waiting.every(([, edit]) => edit.failure) ? RETRY_MS : 0);
    }
  }

  async #deliver(id) {
    const { points, revision } = this.edits.get(id);
    try {
      const saved = await request(`/marks/${id}`, { method: "PUT", body: JSON.stringify({ points, revision }) });
      const latest = this.edits.get(id);
      delete latest.failure;
      if (latest.points === points) this.drop(id);
      else this.put(id, latest.points, saved.revision);
      this.onSaved(id, saved.revision);
    } catch (failure) {
      this.edits.get(id).failure = failure;
    }
    this.onChange();
  }
}

/** A browser may refuse storage. The edit then lives in memory, and the page warns before it closes. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}
