// @ts-check
// The changes that can be made to a study's steps, and how each reads.
/** @import { Change, Fields, Step, Study } from "./types.js" */
import { newId } from "../lib/edit_store.js";

export const VALUES = /** @type {const} */ ([
  [null, "Not marked"],
  [true, "Adds value"],
  [false, "Adds no value"],
]);

/**
 * The study as it will be once the console has the change.
 * @param {Study} study
 * @param {Change} change
 * @returns {Study}
 */
export function withChange(study, { step: id, old, new: fields }) {
  if (id === null) return { ...study, ...fields };
  const step = study.steps.find((one) => one.id === id);
  const steps = study.steps.filter((one) => one !== step);
  if (fields && (step || !old)) steps.push(/** @type {Step} */ ({ ...step, ...fields, id }));
  return {
    ...study,
    steps: steps.sort((one, other) => one.start - other.start || order(study, one) - order(study, other)),
  };
}

/** @type {(study: Study, step: Step) => number} */
const order = (study, step) => study.steps.findIndex(({ id }) => id === step.id);

/**
 * Where each step begins, and the last one ends. With no frames, each step counts as one.
 * @param {Study} study
 */
export const edgesOf = ({ steps, frames }) =>
  frames ? [...steps.map(({ start }) => start), frames] : [...steps.keys(), steps.length];

/**
 * The index of the step at a place in the template.
 * @param {Study} study
 * @param {number} place
 */
export const stepAt = (study, place) =>
  edgesOf(study)
    .slice(0, -1)
    .findLastIndex((start) => start <= place);

/**
 * The first and the last frame at which a step may start.
 * @param {Study} study
 * @param {number} index
 */
export function startLimits(study, index) {
  const edges = edgesOf(study);
  return [edges[index - 1] + study.least_frames, edges[index + 1] - study.least_frames];
}

/**
 * Merges a step into the one before it.
 * @param {Step} step
 * @returns {Change}
 */
export const merging = ({ id, ...fields }) => ({ step: id, old: fields, new: null });

/**
 * Splits the step at a frame, or gives null if a part would be too short.
 * @param {Study} study
 * @param {number} start
 * @returns {Change | null}
 */
export function splitting(study, start) {
  if (!study.frames || edgesOf(study).some((edge) => Math.abs(edge - start) < study.least_frames)) return null;
  const { name, adds_value, optional } = study.steps[stepAt(study, start)];
  return {
    step: newId(),
    old: null,
    new: { name: `${[...name].slice(0, 120).join("")} (2)`, start, adds_value, optional },
  };
}

/**
 * Those of the fields that a change names, as the study has them, or null if its step is gone.
 * @param {Study} study
 * @param {Change} change
 * @returns {Fields | null}
 */
export function fieldsNow(study, change) {
  const owner = change.step === null ? study : study.steps.find(({ id }) => id === change.step);
  const names = Object.keys(change.old ?? {});
  return owner ? Object.fromEntries(names.map((name) => [name, Reflect.get(owner, name)])) : null;
}

/**
 * @param {Fields} fields
 * @param {number} rate
 */
export function inWords(fields, rate) {
  /** @type {Record<string, (value: Fields[string]) => string>} */
  const words = {
    name: (name) => `the name “${name}”`,
    start: (start) => `a start at ${(Number(start) / rate).toFixed(1)} s`,
    adds_value: (adds) => `“${VALUES.find(([value]) => value === adds)?.[1]}”`,
    optional: (is) => (is ? "“optional”" : "“required”"),
    max: (max) => (max ? `an alert after ${max} s` : "no alert for its time"),
    takt: (takt) => (takt ? `a takt of ${takt} s` : "no takt"),
  };
  return Object.entries(fields)
    .flatMap(([name, value]) => words[name]?.(value) ?? [])
    .join(", ");
}

/**
 * What an editor did, to follow "You".
 * @param {Study} study
 * @param {Change} change
 */
export function describe(study, { step, old, new: fields }) {
  if (!fields) return `merged “${old?.name}” into the step before it`;
  if (!old) return `split off a step with ${inWords({ name: fields.name, start: fields.start }, study.rate)}`;
  const number = study.steps.findIndex(({ id }) => id === step) + 1;
  return `gave ${step === null ? "the study" : number ? `step ${number}` : "a step"} ${inWords(fields, study.rate)}`;
}
