// @ts-check
// Figures and times as text, in the forms of text.py.
import { data } from "./data.js";

export const MINUTE = 60;
export const HOUR = 3600;

const grouped = (digits = 0) =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
export const number = grouped();
export const decimal = grouped(1);
export const metres = grouped(2);

/** @param {number} part */
export const share = (part) => `${(100 * part).toFixed(1)}%`;

/** @param {number} value */
const twoDigits = (value) => String(value).padStart(2, "0");

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < HOUR) return `${Math.floor(whole / MINUTE)} min ${twoDigits(whole % MINUTE)} s`;
  const minutes = Math.round(seconds / MINUTE);
  return `${number(Math.floor(minutes / 60))} h ${twoDigits(minutes % 60)} min`;
}

/**
 * How far the clock of the machine that made the report was ahead of UTC.
 * @param {number} unix
 */
export const utcOffset = (unix) => (data.offsets.findLast(([since]) => since <= unix) ?? data.offsets[0])[1];

const firstFrames = new Map(data.undated);

/**
 * The seconds since a file's first frame, or null for a source that has dates.
 * @param {number} unix
 * @param {string} [source] without one, the time is on the timeline's axis
 */
export function elapsed(unix, source) {
  const axisBase = data.dated ? undefined : data.since;
  const base = source === undefined ? axisBase : firstFrames.get(source);
  return base === undefined ? null : Math.max(unix - base, 0);
}

/** @type {(unix: number, source?: string) => string} */
export function clock(unix, source) {
  const rounded = unix + 0.5 / data.ticks; // or a whole second may be shown as the one before
  const seconds = elapsed(rounded, source);
  if (seconds === null)
    return new Date((rounded + utcOffset(rounded)) * 1000).toISOString().slice(0, 19).replace("T", " ");
  const whole = Math.floor(seconds);
  return `+${Math.floor(whole / HOUR)}:${twoDigits(Math.floor(whole / MINUTE) % 60)}:${twoDigits(whole % MINUTE)}`;
}
