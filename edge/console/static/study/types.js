// @ts-check
// What the console says of a study. Times are seconds, and a step's `start` is a frame of the template.

/**
 * @typedef {object} Step
 * @property {string} id
 * @property {string} name
 * @property {number} start
 * @property {boolean | null} adds_value
 * @property {boolean} optional
 * @property {number | null} max
 */

/**
 * @typedef {object} Study
 * @property {string} id
 * @property {string} name
 * @property {number} made Unix time
 * @property {string} [damage] why its file cannot be read, in which case it has little else
 * @property {{ title: string, station: string }[]} recordings
 * @property {number | null} takt
 * @property {number} revision
 * @property {number} searches how often the search has given a result
 * @property {object | null} pending the search that is under way
 * @property {string | null} fault why the last search changed nothing
 * @property {MarkedCycle | null} marked
 * @property {boolean} is_read
 * @property {Job | null} job that the search or the figures wait for
 * @property {Job | null} writing the job that writes the files
 * @property {Step[]} steps
 * @property {number} frames 0 where only the things that are taken and put repeat
 * @property {number} rate frames a second
 * @property {number} least_frames of a step
 * @property {string[]} colours
 * @property {number | null} timed_revision of the newest figures
 * @property {string[]} files
 * @property {{ name: string, source: string | null, is_current: boolean }[]} uses
 */

/** @typedef {{ state: string, text: string, progress: number | null, error: string | null, notes: string[] }} Job */

/** @typedef {{ recording: number, start: number, end: number }} MarkedCycle */

/**
 * @typedef {object} Cycle
 * @property {number} cycle counts from 1
 * @property {number} recording
 * @property {string | null} person
 * @property {string} worker
 * @property {number} t
 * @property {number} duration
 * @property {string} status
 * @property {number | null} over_takt
 * @property {string | null} step_at_fault
 * @property {number | null} step_from_median
 * @property {string} skipped
 * @property {string} repeated
 * @property {number[]} times after which it reaches each place in the template, and its end
 */

/**
 * @typedef {object} Spread
 * @property {number} cycles
 * @property {number | null} median
 * @property {number | null} min
 * @property {number | null} max
 */

/**
 * @typedef {object} Figures
 * @property {number} revision
 * @property {number} searches
 * @property {number | null} takt
 * @property {number} over_takt the count of such cycles
 * @property {Spread} spread
 * @property {Record<string, Spread & { share: number | null, adds_value: boolean | null }>} steps by their ids
 * @property {Cycle[]} cycles
 * @property {number | null} typical
 * @property {number[]} most_different
 * @property {{ start: number, notes: string[] }[]} recordings
 * @property {{ kind: string, duration: number }[]} set_apart
 */

/**
 * Changes fields of a step, or of the study. With no `old` it adds the step, and with no `new` it removes it.
 * @typedef {object} Change
 * @property {string | null} step
 * @property {Fields | null} old
 * @property {Fields | null} new
 */

/** @typedef {Record<string, string | number | boolean | null>} Fields */

/** @typedef {Change & { id: string, searches: number }} Edit */

export {};
