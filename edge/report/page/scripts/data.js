// @ts-check
// What Python has worked out, as tables.py and timeline.py pack it. Times are Unix times.
import { byId } from "./dom.js";

/**
 * @typedef {object} Column A row shows its text if it has one, and otherwise its value.
 * @property {string} key
 * @property {string} heading
 * @property {string} format
 * @property {string | null} length the key of the seconds that a link shows
 * @property {boolean} hidden
 * @property {(number | null)[]} values none in a column of names
 * @property {number[]} codes each row's place in `texts`; none in a column of figures alone
 * @property {string[]} texts of which the first is empty
 * @property {Record<number, string>} escaped those that a spreadsheet must get in another form
 */

/** @typedef {{ noun: string, ranked: boolean, rows: number, columns: Column[] }} PackedTable */
/** @typedef {{ source: string, coverage: number | null, since: number, until: number }} Station */
/** @typedef {{ source: string, worker: string | null, person: string | null, name: string, spans: number }} PackedLane */
/** @typedef {PackedLane & { begin: number, stop: number, first: number, last: number }} Lane */

/**
 * @typedef {object} Data
 * @property {number} since
 * @property {number} until
 * @property {boolean} dated
 * @property {[string, number][]} undated each file's name, and the time of its first frame
 * @property {[number, number][]} offsets each time from which the local clock is so far ahead of UTC
 * @property {number} ticks in a second
 * @property {number[]} wait for each span, the ticks since the end of the one before
 * @property {number[]} length
 * @property {number[]} action
 * @property {number[]} zone
 * @property {number[]} pick
 * @property {{ name: string, colour: string }[]} actions
 * @property {number[]} order of the actions in the legend
 * @property {(string | null)[]} zones
 * @property {Station[]} stations
 * @property {PackedLane[]} lanes
 * @property {{ source: string, what: string, waits: number[] }[]} handling
 * @property {{ what: string, name: string, colour: string }[]} handled
 * @property {Record<string, PackedTable>} tables
 * @property {string[]} charts the HTML of each choice of the output chart
 */

/** @returns {Promise<Data>} */
function unpack() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export const data = await unpack();

/** Instants come as the ticks since the one before. This returns a function that adds them up. */
function tickCounter() {
  let sum = 0;
  /** @param {number} ticks */
  return (ticks) => {
    sum += ticks;
    return data.since + sum / data.ticks;
  };
}

// Each span's start and end. A lane's spans are those from its `begin` up to its `stop`.
export const starts = new Float64Array(data.wait.length);
export const ends = new Float64Array(data.wait.length);
for (let span = 0, after = tickCounter(); span < starts.length; span++) {
  starts[span] = after(data.wait[span]);
  ends[span] = after(data.length[span]);
}

/** @type {Lane[]} */
export const lanes = [];
for (const lane of data.lanes) {
  const begin = lanes.at(-1)?.stop ?? 0;
  const stop = begin + lane.spans;
  const last = ends.subarray(begin, stop).reduce((latest, end) => Math.max(latest, end));
  lanes.push({ ...lane, begin, stop, first: starts[begin], last });
}

/** The times of each source's takes, puts and empty reaches. */
export const handling = data.handling.map(({ waits, ...series }) => ({ ...series, times: waits.map(tickCounter()) }));

/** @param {Column} column */
export const isInstant = ({ format }) => format === "when" || format === "hour";

for (const column of Object.values(data.tables).flatMap((table) => table.columns.filter(isInstant))) {
  const after = tickCounter();
  column.values = column.values.map((ticks) => (ticks === null ? null : after(ticks)));
}

/** Reads a table's cells by their column's key. One that the table lacks is empty. */
export class Cells {
  /** @param {PackedTable} table */
  constructor(table) {
    this.columns = new Map(table.columns.map((column) => [column.key, column]));
  }

  /** @type {(key: string, row: number) => string} */
  text = (key, row) => {
    const column = this.columns.get(key);
    return column?.texts[column.codes[row]] ?? "";
  };

  /** @type {(key: string, row: number) => number | null} */
  value = (key, row) => this.columns.get(key)?.values[row] ?? null;
}
