// @ts-check
// A study in the page. Each edit is shown at once, and kept in the browser until the console has it.
/** @import { Change, Edit, Figures, Study } from "./types.js" */
import { canEdit, get, isUnderWay, pause, send } from "../lib/api.js";
import { toast } from "../lib/states.js";
import { describe, fieldsNow, newId, withChange } from "./edits.js";

const BUSY_MS = 400; // between two looks at the console while a job runs, or it does not answer
const IDLE_MS = 2000;
const FLUSH_MS = 30;
const PATIENCE_MS = 20000; // after which a request counts as lost

/** @typedef {{ edit: Edit, made: number, text: string, refusal?: string }} KeptEdit */

export class StudyStore {
  /** @type {Figures | null} */
  #figures = null;
  /** @type {KeptEdit[]} */
  #kept;
  /** @type {Change[]} */
  #done = [];
  #wake = () => {};
  #isStale = false;
  /** @type {{ status: number, message: string } | null} why the last request failed */
  trouble = null;
  changed = () => {};

  /**
   * @param {Study} study
   * @param {AbortSignal} signal
   */
  constructor(study, signal) {
    this.saved = study;
    this.url = `/api/studies/${study.id}`;
    this.#kept = Object.keys(localStorage)
      .filter((key) => canEdit() && key.startsWith(`${this.url}/`))
      .map((key) => JSON.parse(localStorage[key]))
      .sort((one, other) => one.made - other.made);
    this.#follow(signal);
  }

  /** The study with the edits that are on their way. */
  get study() {
    return this.unsent.reduce((study, { edit }) => withChange(study, edit), this.saved);
  }

  get unsent() {
    return this.#kept.filter(({ refusal }) => !refusal);
  }

  get refused() {
    return this.#kept.filter(({ refusal }) => refusal);
  }

  /** The newest figures of this template, which may be from before the last edits. */
  get figures() {
    return this.#figures?.searches === this.saved.searches ? this.#figures : null;
  }

  get areFiguresCurrent() {
    return !this.unsent.length && this.figures?.revision === this.saved.revision;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  /**
   * @param {Change} change
   * @param {number} searches as they were when the editor began it
   */
  edit(change, searches = this.saved.searches) {
    this.#done.push(change);
    this.#queue(change, searches);
  }

  undo() {
    const change = this.#done.pop();
    if (change) this.#queue({ step: change.step, old: change.new, new: change.old }, this.saved.searches);
  }

  /**
   * Makes a refused edit again, over what the study now has.
   * @param {KeptEdit} kept
   */
  insist(kept) {
    const { step, old, new: fields } = kept.edit;
    this.edit({ step, old: old && fieldsNow(this.study, kept.edit), new: fields });
    this.drop(kept);
  }

  /** @param {KeptEdit} kept */
  drop(kept) {
    localStorage.removeItem(`${this.url}/${kept.edit.id}`);
    this.#kept = this.#kept.filter((one) => one !== kept);
    this.changed();
  }

  /**
   * Sends a request that is no edit, and then looks at the study again.
   * @param {string} path
   * @param {object} [body]
   */
  async post(path, body) {
    try {
      return await send("POST", `${this.url}/${path}`, body);
    } finally {
      this.#refresh();
    }
  }

  /** Waits for the edits that are on their way, such as one made by clicking out of a field. */
  async flush() {
    const refusals = this.refused.length;
    while (this.unsent.length && !this.trouble) await pause(FLUSH_MS);
    if (this.unsent.length || this.refused.length > refusals) {
      throw Object.assign(new Error("your last edit is not saved: see to that first"), { status: 0 });
    }
  }

  #refresh() {
    this.#isStale = true;
    this.#wake();
  }

  /**
   * @param {Change} change
   * @param {number} searches
   */
  #queue(change, searches) {
    const made = Math.max(Date.now(), (this.#kept.at(-1)?.made ?? 0) + 1);
    const kept = { edit: { ...change, id: newId(), searches }, made, text: describe(this.study, change) };
    this.#kept.push(kept);
    this.#write(kept);
    this.#refresh();
    this.changed();
  }

  /** @param {KeptEdit} kept */
  #write(kept) {
    localStorage.setItem(`${this.url}/${kept.edit.id}`, JSON.stringify(kept));
  }

  /**
   * Makes one request at a time, so that no older answer follows a newer. Edits go on after the page is left.
   * @param {AbortSignal} signal
   */
  async #follow(signal) {
    while (!signal.aborted || this.unsent.length) {
      this.#isStale = false;
      try {
        await this.#exchange(signal);
        this.trouble = null;
      } catch (error) {
        this.trouble = /** @type {{ status: number, message: string }} */ (error);
      }
      this.changed();
      if (this.trouble?.status === 404) return this.#forgetAll(signal);
      if (!this.trouble && (this.#isStale || this.unsent.length)) continue;
      await new Promise((resolve) => {
        this.#wake = () => resolve(null);
        const isBusy = [this.saved.job, this.saved.writing].some(isUnderWay) || this.unsent.length;
        setTimeout(resolve, isBusy ? BUSY_MS : IDLE_MS);
      });
    }
  }

  /** @param {AbortSignal} signal */
  async #exchange(signal) {
    const patience = () => AbortSignal.timeout(PATIENCE_MS);
    const [kept] = this.unsent;
    let refusal;
    if (kept) {
      await send("PATCH", this.url, kept.edit, patience()).catch((error) => {
        if (![400, 403, 409].includes(error.status)) throw error;
        refusal = error.message;
      });
    }
    const study = await get(this.url, null, patience());
    if (study.searches !== this.saved.searches) this.#done = [];
    this.saved = study;
    if (kept && refusal) {
      kept.refusal = refusal;
      this.#write(kept);
      this.#done = [];
      if (signal.aborted) toast(`An edit of ${study.name} was not saved. Open that study to settle it.`, "bad");
    } else if (kept) this.drop(kept);
    if (!this.unsent.length && study.timed_revision !== (this.#figures?.revision ?? null)) {
      this.#figures = await get(`${this.url}/figures`, null, patience());
    }
  }

  /** @param {AbortSignal} signal */
  #forgetAll(signal) {
    if (signal.aborted) toast(`Your edits were not saved, since ${this.saved.name} has been deleted.`, "bad");
    for (const { edit } of this.#kept) localStorage.removeItem(`${this.url}/${edit.id}`);
  }
}
