// @ts-check
// A study in the page. Each edit is shown at once, and can be undone.
/** @import { KeptEdit } from "../lib/edit_store.js" */
/** @import { Change, Edit, Figures, Study } from "./types.js" */
import { get, isUnderWay, send } from "../lib/api.js";
import { EditStore, newId, patience } from "../lib/edit_store.js";
import { describe, fieldsNow, inWords, withChange } from "./edits.js";

/** @extends {EditStore<Edit>} */
export class StudyStore extends EditStore {
  /** @type {Figures | null} */
  #figures = null;
  /** @type {Change[]} */
  #done = [];

  /**
   * @param {Study} study
   * @param {AbortSignal} signal
   */
  constructor(study, signal) {
    super(`/api/studies/${study.id}`);
    this.saved = study;
    this.follow(signal);
  }

  /** The study with the edits that are on their way. */
  get study() {
    return this.unsent.reduce((study, { edit }) => withChange(study, edit), this.saved);
  }

  get title() {
    return this.saved.name;
  }

  get isBusy() {
    return [this.saved.job, this.saved.writing].some(isUnderWay);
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

  forgetUndo() {
    this.#done = [];
  }

  /** @param {KeptEdit<Edit>} kept */
  conflict({ edit }) {
    const { study } = this;
    const { step, old, new: fields, searches } = edit;
    const now = fieldsNow(study, edit);
    const isSameSteps = step === null || (searches === study.searches && !study.pending);
    if (!(isSameSteps && old && now && Object.keys(old).some((key) => old[key] !== now[key]))) return null;
    return fields ? `It now has ${inWords(now, study.rate)}.` : "";
  }

  /** @param {KeptEdit<Edit>} kept */
  insist(kept) {
    const { step, old, new: fields } = kept.edit;
    this.edit({ step, old: old && fieldsNow(this.study, kept.edit), new: fields });
    this.drop(kept);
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
      this.refresh();
    }
  }

  async load() {
    const study = await get(this.url, null, patience);
    if (study.searches !== this.saved.searches) this.forgetUndo();
    this.saved = study;
  }

  /** @param {AbortSignal} signal */
  async exchange(signal) {
    await super.exchange(signal);
    if (!this.unsent.length && this.saved.timed_revision !== (this.#figures?.revision ?? null)) {
      this.#figures = await get(`${this.url}/figures`, null, patience);
    }
  }

  /**
   * @param {Change} change
   * @param {number} searches
   */
  #queue(change, searches) {
    this.queue({ ...change, id: newId(), searches }, describe(this.study, change));
  }
}
