// @ts-check
// A change to one person's spans: how it is found, made over another's, and put in words.
import { listed, position } from "../lib/format.js";
import { laidOver } from "./spans.js";

/** @typedef {[start: number, end: number, action: string, checked: boolean]} Span */
/** @typedef {{ old: Span[], new: Span[] }} Change */

const MOST_QUOTED = 3; // spans

/** @type {(one: Span, other: Span) => boolean} */
const overlap = (one, other) => one[0] < other[1] && other[0] < one[1];

/** @type {(spans: Span[], others: Span[]) => Span[]} */
function without(spans, others) {
  const keys = new Set(others.map((span) => JSON.stringify(span)));
  return spans.filter((span) => !keys.has(JSON.stringify(span)));
}

/** @type {(before: Span[], after: Span[]) => Change} */
export const changeBetween = (before, after) => ({ old: without(before, after), new: without(after, before) });

/**
 * Whether the lane still has all the spans that the change replaces.
 * @type {(lane: Span[], change: Change) => boolean}
 */
export const fits = (lane, change) => !without(change.old, lane).length;

/** @type {(lane: Span[], change: Change) => Span[]} */
export const withChange = (lane, change) => laidOver(change.new, without(lane, change.old));

/**
 * The new spans that say something new, and are not just what is left of an old one.
 * @param {Change} change
 */
function stated(change) {
  /** @type {(span: Span, old: Span) => boolean} */
  const isPart = (span, old) => old[0] <= span[0] && span[1] <= old[1] && old[2] === span[2] && old[3] === span[3];
  return change.new.filter((span) => !change.old.some((old) => isPart(span, old)));
}

/**
 * The spans of a lane that `forced` would cut or replace.
 * @param {Span[]} lane
 * @param {Change} change
 */
export function inTheWay(lane, change) {
  const spans = stated(change);
  return lane.filter((one) => (spans.length ? spans : change.old).some((span) => overlap(one, span)));
}

/**
 * Makes a change in a lane that it no longer fits, and keeps as much of that lane as it can.
 * @type {(lane: Span[], change: Change) => Span[]}
 */
export function forced(lane, change) {
  const spans = stated(change);
  if (spans.length) return laidOver(spans, lane);
  // It only splits or removes, so it clears the time of its old spans for its new ones.
  return laidOver(change.new, without(laidOver(change.old, lane), change.old));
}

/**
 * @param {Span[]} spans
 * @param {number} zero the time at which the recording starts
 */
export function inWords(spans, zero) {
  const quoted = spans.slice(0, MOST_QUOTED).map(([start, end, action, checked]) => {
    return `${checked ? "" : "the guess "}“${action}” from ${position(start - zero)} to ${position(end - zero)}`;
  });
  const more = spans.length > MOST_QUOTED ? [`${spans.length - MOST_QUOTED} more`] : [];
  return listed([...quoted, ...more]) || "nothing there";
}

/**
 * What an editor did, to follow "You".
 * @param {Change} change
 * @param {number} zero
 */
export function describe(change, zero) {
  const spans = stated(change);
  const checked = spans.filter((span) => span[3]);
  if (checked.length) return `marked ${inWords(checked, zero)}`;
  if (spans.length) return `went back to ${inWords(spans, zero)}`;
  return `${change.new.length ? "cut" : "removed"} ${inWords(change.old, zero)}`;
}
