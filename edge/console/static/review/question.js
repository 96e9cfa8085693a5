// @ts-check
// A moment that one of the queues asks about, and the answer to one of the random sample.
import { get, send } from "../lib/api.js";
import { toast } from "../lib/states.js";
import { goToNext } from "./queue.js";

export class Question {
  #isSending = false;

  /**
   * Gives null where the address names no queue.
   * @param {Record<string, string>} query
   * @param {AbortSignal} signal
   */
  static async from({ id, queue, person, t, number }, signal) {
    if (queue !== "sample") return queue ? new Question(queue, { take: id, person, t: Number(t) }) : null;
    const url = `/api/sample/${Number(number)}`;
    const moment = await get(url, null, signal);
    return moment.take === id ? new Question(queue, moment, url) : null;
  }

  /**
   * @param {string} queue
   * @param {{ take: string, person: string, t: number, answer?: string | null, answers?: string[] }} moment
   * @param {string} [url] to which its answer goes, if it is of the sample
   */
  constructor(queue, moment, url) {
    this.queue = queue;
    this.moment = moment;
    this.url = url;
  }

  get isOfSample() {
    return this.queue === "sample";
  }

  /**
   * Answers for this moment alone, and goes to the next. A second click or key does nothing.
   * @param {string | null} action or null if nobody can tell
   */
  async answer(action) {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      await send("PUT", this.url, { action, old: this.moment.answer }).catch((error) => {
        error.message = `Your answer was not saved: ${error.message}`;
        if (![404, 409].includes(error.status)) throw error;
        toast(error.message, "warn");
      });
      await goToNext(this.queue);
    } catch (error) {
      this.#isSending = false;
      throw error;
    }
  }
}
