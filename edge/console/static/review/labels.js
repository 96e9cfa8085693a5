// @ts-check
// A recording's labels in the page. Each edit is shown at once, and can be undone.
/** @import { KeptEdit } from "../lib/edit_store.js" */
/** @import { Change, Span } from "./changes.js" */
import { get } from "../lib/api.js";
import { own } from "../lib/dom.js";
import { EditStore, newId, patience } from "../lib/edit_store.js";
import { toast } from "../lib/states.js";
import { changeBetween, describe, fits, forced, inTheWay, inWords, withChange } from "./changes.js";
import { laidOver } from "./spans.js";

/** @typedef {Change & { id: string, person: string }} Edit */

/**
 * @typedef {object} Take
 * @property {string} id
 * @property {string} title
 * @property {number} start
 * @property {Record<string, [number, number, string, number][]>} guesses each person's, with their confidences
 */

/** @param {string} id of a take */
export const labelsUrl = (id) => `/api/takes/${id}/labels`;

/** @extends {EditStore<Edit>} */
export class Labels extends EditStore {
  /** @type {Edit[]} */
  done = [];
  /** @type {Edit[]} */
  undone = [];
  /** @type {{ revision: string | null, lanes: Record<string, Span[]> }} */
  #saved = { revision: null, lanes: {} };
  /** @type {{ key: string, lanes: Map<string, Span[]> }} */
  #shown = { key: "", lanes: new Map() };

  /** @param {Take} take */
  constructor(take) {
    super(labelsUrl(take.id));
    this.take = take;
  }

  get title() {
    return this.take.title;
  }

  /** Each person's spans, with the edits that are on their way. */
  get lanes() {
    const edits = this.unsent.map(({ edit }) => edit);
    const key = [this.#saved.revision, ...edits.map(({ id }) => id)].join();
    if (key !== this.#shown.key) {
      const lanes = new Map(Object.entries(this.#saved.lanes));
      for (const edit of edits) lanes.set(edit.person, withChange(lanes.get(edit.person) ?? [], edit));
      this.#shown = { key, lanes };
    }
    return this.#shown.lanes;
  }

  /** @param {string} person */
  lane(person) {
    return this.lanes.get(person) ?? [];
  }

  /**
   * @param {string} person
   * @returns {Take["guesses"][string]}
   */
  guesses(person) {
    return own(this.take.guesses, person) ?? [];
  }

  async load() {
    const saved = await get(this.url, { unless: this.#saved.revision }, patience);
    if (saved.lanes) this.#saved = saved;
  }

  /**
   * Whatever `lane` leaves open goes back to the model's guess.
   * @param {string} person
   * @param {Span[]} lane
   * @param {Span[]} seen the lane as it was when the editor began this edit
   */
  set(person, lane, seen = this.lane(person)) {
    const guessed = this.guesses(person).map(([start, end, action]) => [start, end, action, false]);
    const change = changeBetween(seen, laidOver(lane, guessed));
    if (!change.old.length && !change.new.length) return;
    this.undone = [];
    this.#make({ ...change, person, id: newId() }, this.done);
  }

  undo() {
    return this.#reverse(this.done, this.undone);
  }

  redo() {
    return this.#reverse(this.undone, this.done);
  }

  /** @param {Edit} refused */
  forgetUndo(refused) {
    this.done = this.done.filter((edit) => edit !== refused);
    this.undone = this.undone.filter((edit) => edit !== refused);
  }

  /** @param {KeptEdit<Edit>} kept */
  conflict({ edit }) {
    const lane = this.lanes.get(edit.person);
    return lane ? `It now has ${inWords(inTheWay(lane, edit), this.take.start)}.` : null;
  }

  /** @param {KeptEdit<Edit>} kept */
  insist(kept) {
    this.set(kept.edit.person, forced(this.lane(kept.edit.person), kept.edit));
    this.drop(kept);
  }

  /**
   * @param {Edit[]} from
   * @param {Edit[]} to
   */
  #reverse(from, to) {
    const edit = from.pop();
    if (!edit) return null;
    const reversed = { person: edit.person, old: edit.new, new: edit.old, id: newId() };
    if (fits(this.lane(edit.person), reversed)) this.#make(reversed, to);
    else toast("Someone else has changed those spans since, so they are left as they are.", "warn");
    this.changed();
    return reversed;
  }

  /**
   * @param {Edit} edit
   * @param {Edit[]} history
   */
  #make(edit, history) {
    history.push(edit);
    this.queue(edit, describe(edit, this.take.start));
  }
}
