// @ts-check
// The three-way merge of a draft with a config that has changed since the draft began.
/** @import { Conflict, Contents, Entry, Part, Step } from "./types.js" */
import { copyOf, grouped, IDENTITY, inputOf, PARTS, rekey, signature, singleSteps } from "./contents.js";

/** Keys that make sense only together, and so are taken from one side. */
const GROUPS = [
  ["rectangle", "polygon", "box", "picture", "camera"],
  ["action", "zone", "angle", "item", "bin"],
  ["steps", "study", "template"],
  ["input", "kind", "driver", "where", "has_password"],
];

/** @type {(entry: Entry) => string} */
const whole = (entry) => signature(entry);

/** @type {((entry: Entry) => string)[]} The file has no ids, so a changed entry is known by the first that fits. */
const LIKENESSES = [
  ({ source, name }) => signature([source, name]),
  (entry) => signature({ ...entry, name: "" }),
  ({ name }) => name,
];

/** @param {Entry} source */
function sourceLikeness(source) {
  const { kind, where } = inputOf(source);
  return signature([source.name, kind, kind !== "upload" && where]);
}

/** @type {(entries: Entry[]) => Map<string, Entry>} */
const byId = (entries) => new Map(entries.map((entry) => [entry.id, entry]));

/** @type {(entry: Entry, keys: string[]) => string} */
export const valuesOf = (entry, keys) => signature(keys.map((key) => entry[key]));

/**
 * Takes their changes into `mine`, in place, and gives their entries the ids of mine.
 * Where both have changed the same thing, mine stays.
 * @param {Contents} original from which both began
 * @param {Contents} mine
 * @param {Contents} theirs
 * @returns {Conflict[]}
 */
export function merge(original, mine, theirs) {
  const base = copyOf(original);
  return PARTS.flatMap((part) => {
    identify(part, base[part], mine[part], theirs[part]);
    const saved = byId(theirs[part]);
    for (const contents of [base, mine]) rekey(contents, ({ id, key }) => saved.get(id)?.key ?? key);
    return mergePart(part, byId(base[part]), mine, saved);
  });
}

/**
 * An entry of theirs that is just like one of mine is that one, as after a save whose reply was lost.
 * @param {Part} part
 * @param {Entry[]} base
 * @param {Entry[]} mine
 * @param {Entry[]} theirs
 */
function identify(part, base, mine, theirs) {
  const unknown = new Set(theirs);
  const found = new Set();
  /** @type {(entries: Entry[], likeness: (entry: Entry) => string) => void} */
  const pair = (entries, likeness) => {
    const candidates = grouped([...unknown], likeness);
    for (const entry of entries) {
      const match = !found.has(entry.id) && candidates.get(likeness(entry))?.shift();
      if (!match) continue;
      match.id = entry.id;
      unknown.delete(match);
      found.add(entry.id);
    }
  };
  pair(base, whole);
  pair(mine, part === "sources" ? sourceLikeness : whole);
  for (const likeness of LIKENESSES) pair(base, likeness);
}

/**
 * @param {Part} part
 * @param {Map<string, Entry>} base
 * @param {Contents} contents mine
 * @param {Map<string, Entry>} theirs
 * @returns {Conflict[]}
 */
function mergePart(part, base, contents, theirs) {
  const mine = byId(contents[part]);
  /** @type {Conflict[]} */
  const conflicts = [];
  contents[part] = [];
  for (const id of new Set([...theirs.keys(), ...mine.keys()])) {
    const [was, own, other] = [base, mine, theirs].map((entries) => entries.get(id));
    if (own && other) {
      own.place = other.place;
      conflicts.push(...mergeEntry(was ?? structuredClone(own), own, other).map((keys) => ({ part, id, keys })));
      contents[part].push(own);
      continue;
    }
    const only = /** @type {Entry} */ (own ?? other);
    const isChanged = !was || whole(was) !== whole(only);
    if (was && isChanged) conflicts.push({ part, id, keys: [] });
    if (own && isChanged) contents[part].push(Object.assign(own, { place: undefined }));
    else if (!was) contents[part].push(structuredClone(only));
  }
  return conflicts;
}

/**
 * Returns the groups of keys that are in conflict.
 * @param {Entry} base
 * @param {Entry} mine
 * @param {Entry} theirs
 */
function mergeEntry(base, mine, theirs) {
  const keys = Object.keys({ ...base, ...mine, ...theirs }).filter((key) => !IDENTITY.includes(key));
  const groups = [...GROUPS, ...keys.filter((key) => !GROUPS.flat().includes(key)).map((key) => [key])];
  const conflicts = [];
  placeSteps(base, mine, theirs);
  for (const group of groups) {
    const [was, own, other] = [base, mine, theirs].map((entry) => valuesOf(entry, group));
    if (other === own && group.includes("steps")) copyKeys(theirs, mine, group); // for their places
    if (other === was || other === own) continue;
    const steps = group.includes("steps") && mergedSteps(base.steps, mine.steps, theirs.steps);
    if (own === was) copyKeys(theirs, mine, group);
    else if (steps) mine.steps = structuredClone(steps);
    else conflicts.push(group);
  }
  return conflicts;
}

/** @type {(from: Entry, to: Entry, keys: string[]) => void} */
export function copyKeys(from, to, keys) {
  for (const key of keys) {
    if (key in from) to[key] = structuredClone(from[key]);
    else delete to[key];
  }
}

/**
 * Tells my steps and the base's where each stands in their file, or that it is not there.
 * @param {Entry} base
 * @param {Entry} mine
 * @param {Entry} theirs
 */
function placeSteps(base, mine, theirs) {
  const [before, saved] = [base, theirs].map(singleSteps);
  const isSame = signature(before) === signature(saved);
  const alike = grouped(saved, (step) => signature(step));
  const now = before.map((step, index) => (isSame ? saved[index] : alike.get(signature(step))?.shift()));
  for (const step of singleSteps(mine)) {
    const index = before.findIndex(({ place, member }) => place === step.place && member === step.member);
    const { place, member } = (step.place !== undefined && now[index]) || {};
    Object.assign(step, { place, member });
  }
  for (const [index, step] of before.entries()) {
    Object.assign(step, { place: now[index]?.place, member: now[index]?.member });
  }
}

/**
 * Both sides' changes to a list of steps, if one side's all come before the other's.
 * @param {Step[] | undefined} base
 * @param {Step[] | undefined} mine
 * @param {Step[] | undefined} theirs
 */
function mergedSteps(base, mine, theirs) {
  if (!base || !mine || !theirs) return null;
  const [first, second] = [mine, theirs]
    .map((steps) => changedRange(base, steps))
    .sort((one, other) => one.start - other.start || one.end - other.end);
  if (first.end > second.start || (first.start === second.start && first.end === second.end)) return null;
  return base
    .toSpliced(second.start, second.end - second.start, ...second.steps)
    .toSpliced(first.start, first.end - first.start, ...first.steps);
}

/**
 * The shortest range of `base` that must be replaced to give `steps`, and what replaces it.
 * @param {Step[]} base
 * @param {Step[]} steps
 */
function changedRange(base, steps) {
  const [before, after] = [base, steps].map((list) => list.map((step) => signature(step)));
  const most = Math.min(before.length, after.length);
  let [start, tail] = [0, 0];
  while (start < most && before[start] === after[start]) start++;
  while (start + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { start, end: base.length - tail, steps: steps.slice(start, steps.length - tail) };
}
