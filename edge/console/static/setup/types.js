// @ts-check
// What the console says of the config, and the form in which the page edits it.

/** @typedef {"sources" | "zones" | "bins" | "procedures" | "rules" | "record"} Part */

/**
 * A source, zone, bin, procedure or rule, or the one entry of `record`, with the config's own keys.
 * Its `id` never changes. Other entries refer to it by its `key`, which typing a name leaves alone.
 * Its `place` is its index in the file, and a new one has none.
 * @typedef {{ id: string, key: string, place?: number, name: string, source?: string | null, steps?: Step[] }
 *   & Record<string, any>} Entry
 */

/**
 * In the file it was the step at `place`, or the `member` of the steps in any order there.
 * @typedef {{ place?: number, member?: number, any_order?: Step[] } & Record<string, any>} Step
 */

/** @typedef {Record<Part, Entry[]>} Contents */

/**
 * What has been typed for a source. A key that is missing stays as the file has it.
 * @typedef {object} SourceInput
 * @property {string} kind
 * @property {string} [url]
 * @property {string} [username]
 * @property {string} [password] empty if the camera needs none
 * @property {number} [number]
 * @property {string} [take]
 * @property {string[]} [retype] the keys that were typed, but which the browser may not keep
 */

/**
 * @typedef {object} SetupFacts
 * @property {string} revision
 * @property {string} site tells this config from another that is served at the same address
 * @property {string[]} stations
 * @property {string[]} item_sources
 * @property {string} record
 */

/** @typedef {SetupFacts & Record<string, any>} Setup */

/**
 * @typedef {object} PipelineState
 * @property {"live" | "behind" | "starting" | "not_running" | "failed" | "unknown"} state
 * @property {string[]} reload the file's keys that wait for a reload
 * @property {string[]} restart and those that wait for a restart
 * @property {boolean} can_restart
 * @property {string[]} log
 */

/** @typedef {{ revision: string, error: string | null, pipeline: PipelineState }} FileState */

/**
 * Two changes to the same `keys` of an entry. With no keys, one side has removed it.
 * @typedef {{ part: Part, id: string, keys: string[] }} Conflict
 */

/**
 * What is wrong at one `field` of an entry, such as `steps.2.bin`.
 * @typedef {{ part: Part, id: string | null, field: string, why: string }} Fault
 */

/** @typedef {Error & { status?: number, field?: (string | number)[], why?: string }} Refusal */

export {};
