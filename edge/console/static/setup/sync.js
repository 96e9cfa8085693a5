// @ts-check
// The draft's requests to the console. They go one at a time, so that no older answer follows a newer.
/** @import { Draft } from "./draft.js" */
/** @import { Contents, FileState, Refusal } from "./types.js" */
import { get, send, url } from "../lib/api.js";
import { copyOf, requestOf } from "./contents.js";
import { faultOf, ownFaults } from "./faults.js";

/** @type {(message: string, more: object) => Error} */
const refusal = (message, more) => Object.assign(new Error(message), more);

export class Sync {
  /** @type {FileState | null} which is null while the console does not answer */
  state = null;
  isSaving = false;
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();

  /** @param {Draft} draft */
  constructor(draft) {
    this.draft = draft;
  }

  /** Learns the state of the file and the pipeline. Resolves to whether the file had changed. */
  look() {
    return this.#inTurn(() => this.#look());
  }

  /** What is edited meanwhile stays in the draft. */
  async save() {
    this.isSaving = true;
    try {
      return await this.submit(async (request, sent) => {
        const outcome = await send("PUT", "/api/setup", request);
        this.draft.rebase(await get("/api/setup"), sent);
        return outcome;
      });
    } finally {
      this.isSaving = false;
    }
  }

  /**
   * Sends the draft, and again after merging if the file has changed. A refusal has its `fault`, if it names a field.
   * @template T
   * @param {(request: object, sent: Contents) => Promise<T>} post
   * @returns {Promise<T>}
   */
  submit(post) {
    const { draft } = this;
    return this.#inTurn(async () => {
      for (;;) {
        if (draft.openConflicts.length)
          throw refusal("first choose which of the changes to keep", { isConflict: true });
        if (draft.unshareDiverged().length) draft.changed(true);
        const [fault] = ownFaults(draft);
        if (fault) throw refusal(fault.why, { fault });
        const sent = copyOf(draft.contents);
        try {
          return await post(requestOf(sent, draft.setup.revision), sent);
        } catch (thrown) {
          const error = /** @type {Refusal} */ (thrown);
          if (error.status !== 409 || !(await this.#look()))
            throw Object.assign(error, { fault: faultOf(error, sent) });
        }
      }
    });
  }

  /**
   * Has the console act on the file as the page last saw it.
   * @param {"apply" | "restore"} action
   * @param {object} [query]
   */
  post(action, query) {
    const { revision } = this.draft.setup;
    return this.#inTurn(async () => {
      try {
        return await send("POST", url(`/api/setup/${action}`, { revision, ...query }));
      } catch (error) {
        const fault = faultOf(/** @type {Refusal} */ (error), this.draft.base);
        throw Object.assign(/** @type {Refusal} */ (error), action === "apply" && { fault });
      } finally {
        await this.#look();
      }
    });
  }

  async #look() {
    /** @type {FileState | null} */
    const state = await get("/api/setup/state").catch(() => null);
    const isNew = state && !state.error && state.revision !== this.draft.setup.revision;
    const setup = isNew && (await get("/api/setup").catch(() => null));
    this.state = state;
    if (setup) this.draft.rebase(setup);
    return Boolean(setup);
  }

  /**
   * @template T
   * @param {() => Promise<T>} request
   */
  #inTurn(request) {
    const done = this.#last.then(request);
    this.#last = done.catch(() => {});
    return done;
  }
}
