// @ts-check
// What the console holds and a page edits. Each edit is kept in the browser until the console has it.
import { canEdit, pause, send } from "./api.js";
import { toast } from "./states.js";

const BUSY_MS = 400; // between two looks at the console while a job runs, or it does not answer
const IDLE_MS = 2000;
const FLUSH_MS = 30;
const PATIENCE_MS = 20000; // after which a request counts as lost

/**
 * @template Edit
 * @typedef {object} KeptEdit
 * @property {Edit} edit as it is sent. The console makes it once, however often its id comes
 * @property {number} made
 * @property {string} text what its editor did, to follow "You"
 * @property {string} [refusal]
 */

export const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

export const patience = () => AbortSignal.timeout(PATIENCE_MS);

/**
 * The edits that this browser has for an address and the console has not, the oldest first.
 * @param {string} url
 * @returns {KeptEdit<any>[]}
 */
export const keptEdits = (url) =>
  Object.keys(localStorage)
    .filter((key) => canEdit() && key.startsWith(`${url}/`))
    .map((key) => JSON.parse(localStorage[key]))
    .sort((one, other) => one.made - other.made);

/**
 * Removes them, and says in words what is lost.
 * @param {string} url
 */
export function abandonEdits(url) {
  const kept = keptEdits(url);
  for (const { edit } of kept) localStorage.removeItem(`${url}/${edit.id}`);
  return kept.map(({ text }) => `You ${text}, which was not saved.`).join("\n");
}

/**
 * Sends edits in order, and takes up other editors'. One that is refused waits for its editor's choice,
 * while the others go on. A subclass gives `title`, `load`, `forgetUndo`, `conflict` and `insist`.
 * @template {{ id: string }} Edit
 */
export class EditStore {
  /** @type {KeptEdit<Edit>[]} */
  #kept;
  #wake = () => {};
  #isStale = false;
  /** @type {{ status: number, message: string } | null} why the last request failed */
  trouble = null;
  /** @type {string | null} once what is edited has been deleted, the edits that went with it */
  lost = null;
  changed = () => {};

  /** @param {string} url to which edits are sent */
  constructor(url) {
    this.url = url;
    this.#kept = keptEdits(url);
  }

  get unsent() {
    return this.#kept.filter(({ refusal }) => !refusal);
  }

  get refused() {
    return this.#kept.filter(({ refusal }) => refusal);
  }

  /** The name of what is edited. */
  get title() {
    return "";
  }

  /** Whether the console is at work on it, and so is asked more often. */
  get isBusy() {
    return false;
  }

  /** Takes up what the console now has. */
  async load() {}

  /** @param {Edit} _refused which can no longer be undone */
  forgetUndo(_refused) {}

  /**
   * Says what stands in the place of a refused edit, or gives null if that edit cannot be made again.
   * @param {KeptEdit<Edit>} _kept
   * @returns {string | null}
   */
  conflict(_kept) {
    return null;
  }

  /** @param {KeptEdit<Edit>} _kept a refused edit to make again, over what the console now has */
  insist(_kept) {}

  /**
   * @param {Edit} edit
   * @param {string} text
   */
  queue(edit, text) {
    const kept = { edit, text, made: Math.max(Date.now(), (this.#kept.at(-1)?.made ?? 0) + 1) };
    this.#kept.push(kept);
    this.#write(kept);
    this.refresh();
    this.changed();
  }

  /** @param {KeptEdit<Edit>} kept */
  drop(kept) {
    localStorage.removeItem(`${this.url}/${kept.edit.id}`);
    this.#kept = this.#kept.filter((one) => one !== kept);
    this.changed();
  }

  /** Waits for the edits that are on their way, such as one made by clicking out of a field. */
  async flush() {
    const refusals = this.refused.length;
    while (this.unsent.length && !this.trouble) await pause(FLUSH_MS);
    if (this.unsent.length || this.refused.length > refusals) {
      throw Object.assign(new Error("your last edit is not saved: see to that first"), { status: 0 });
    }
  }

  refresh() {
    this.#isStale = true;
    this.#wake();
  }

  /**
   * Makes one request at a time, so that no older answer follows a newer. Edits go on after the page is left.
   * @param {AbortSignal} signal
   */
  async follow(signal) {
    while (!signal.aborted || this.unsent.length) {
      this.#isStale = false;
      try {
        await this.exchange(signal);
        this.trouble = null;
      } catch (error) {
        this.trouble = /** @type {{ status: number, message: string }} */ (error);
      }
      if (this.trouble?.status === 404) return this.#abandon(signal);
      this.changed();
      if (!this.trouble && (this.#isStale || this.unsent.length)) continue;
      await new Promise((resolve) => {
        this.#wake = () => resolve(null);
        setTimeout(resolve, this.isBusy || this.unsent.length ? BUSY_MS : IDLE_MS);
      });
    }
  }

  /**
   * Sends the oldest edit, if there is one, and loads what has come of it.
   * @param {AbortSignal} signal
   */
  async exchange(signal) {
    const [kept] = this.unsent;
    let refusal;
    if (kept) {
      await send("PATCH", this.url, kept.edit, patience).catch((error) => {
        if (![400, 403, 409].includes(error.status)) throw error;
        refusal = error.message;
      });
    }
    await this.load();
    if (kept && refusal) {
      kept.refusal = refusal;
      this.#write(kept);
      this.forgetUndo(kept.edit);
      if (signal.aborted) toast(`An edit of ${this.title} was not saved. Open that again to settle it.`, "bad");
    } else if (kept) this.drop(kept);
  }

  /** @param {KeptEdit<Edit>} kept */
  #write(kept) {
    localStorage.setItem(`${this.url}/${kept.edit.id}`, JSON.stringify(kept));
  }

  /** @param {AbortSignal} signal */
  #abandon(signal) {
    this.lost = abandonEdits(this.url);
    if (signal.aborted && this.lost) toast(`Your edits were not saved, since ${this.title} has been deleted.`, "bad");
    this.changed();
  }
}
