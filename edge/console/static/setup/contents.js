// @ts-check
// The config as the page edits it, from the console's answer and back into a request.
/** @import { Contents, Entry, Part, Setup, Step } from "./types.js" */
import { newId } from "../lib/edit_store.js";

/** @type {Part[]} */
export const SECTIONS = ["zones", "bins", "procedures", "rules"];
/** @type {Part[]} Each comes after those that it refers to. */
export const PARTS = ["sources", ...SECTIONS, "record"];
/** The keys that say which entry or step it is, and are no part of what it holds. */
export const IDENTITY = ["id", "key", "place", "member"];

/** @type {[string, Part][]} */
const REFERENCES = [
  ["zone", "zones"],
  ["bin", "bins"],
];

/**
 * A saved entry's key is its name in the file. A new one's has a second line, so that it is no name.
 * @param {string} name
 */
export function newIdentity(name) {
  const id = newId();
  return { id, key: `${name}\n${id}`, name };
}

/** @type {(key: string) => string} The name by which to call an entry that is gone. */
export const nameIn = (key) => key.split("\n")[0];

/** @type {(entry: Entry) => Step[]} */
export const singleSteps = (entry) => (entry.steps ?? []).flatMap((step) => step.any_order ?? [step]);

/** @type {(one: Entry, other: Entry) => boolean} Whether some station has both. */
export const meet = (one, other) => !one.source || !other.source || one.source === other.source;

/**
 * A source's kind and place, as the console will give them once it is saved. An upload's place is not known.
 * @param {Entry} source
 * @returns {{ kind: string, where?: string }}
 */
export function inputOf({ kind, where, input = { kind } }) {
  const isSame = input.kind === kind && !input.take;
  const device = input.kind === "webcam" && !(isSame && input.number === undefined) && `/dev/video${input.number ?? 0}`;
  const host = input.url?.match(/^\w+:\/\/[^/?]*/)?.[0];
  return { kind: input.kind, where: host ?? (device || (isSame ? where : undefined)) };
}

/** @type {(contents: Contents) => Contents} */
export const copyOf = (contents) =>
  /** @type {Contents} */ (Object.fromEntries(PARTS.map((part) => [part, structuredClone(contents[part])])));

/**
 * A text that is equal for equal contents, whatever the order of their keys. A null counts as no key.
 * @param {unknown} value
 * @param {string[]} without
 */
export const signature = (value, without = IDENTITY) =>
  JSON.stringify(value, (key, own) => {
    if (own == null || without.includes(key)) return undefined;
    if (own.constructor !== Object) return own;
    return Object.fromEntries(Object.entries(own).sort(([one], [other]) => (one < other ? -1 : 1)));
  });

/**
 * @param {Setup} setup
 * @returns {Contents}
 */
export function contentsOf(setup) {
  const listed = /** @type {unknown} */ ({ ...setup, record: [{ name: "recording", mode: setup.record }] });
  const contents = copyOf(/** @type {Contents} */ (listed));
  for (const part of PARTS) {
    for (const [place, entry] of contents[part].entries()) {
      Object.assign(entry, { id: newId(), key: entry.name, place });
      if (SECTIONS.includes(part)) entry.source ??= null;
      for (const [at, step] of (entry.steps ?? []).entries()) {
        if (!step.any_order) step.place = at;
        for (const [member, one] of (step.any_order ?? []).entries()) Object.assign(one, { place: at, member });
      }
    }
  }
  return contents;
}

/**
 * The request that saves the contents, in which entries refer to each other by name.
 * @param {Contents} contents
 * @param {string} revision
 */
export function requestOf(contents, revision) {
  const named = copyOf(contents);
  rekey(named, ({ name }) => name);
  /** @type {(entry: Entry) => object} */
  const sent = ({ id: _id, key: _key, ...entry }) => ({ ...entry, steps: entry.steps?.map(sentStep) });
  return {
    ...Object.fromEntries(SECTIONS.map((part) => [part, named[part].map(sent)])),
    sources: named.sources.map(({ place, name, input }) => ({ place, name, ...input, retype: undefined })),
    record: named.record[0].mode,
    revision,
  };
}

/**
 * Steps in any order take the place of their first, and each has its own among them.
 * @param {Step} step
 * @returns {Step}
 */
function sentStep({ member: _member, ...step }) {
  if (!step.any_order) return step;
  const [{ place }] = step.any_order;
  const members = step.any_order.map(({ member, ...one }) => ({
    ...one,
    place: one.place === place ? member : undefined,
  }));
  return { ...step, place, any_order: members };
}

/**
 * Returns a function that lists each use of a zone or a bin by an entry, with the entries that it may mean.
 * @param {Contents} contents
 */
export function referencesIn(contents) {
  const indexes = new Map(REFERENCES.map(([field, part]) => [field, grouped(contents[part], ({ key }) => key)]));
  return (/** @type {Entry} */ entry) =>
    [entry, ...singleSteps(entry)].flatMap((user) =>
      REFERENCES.filter(([field]) => user[field]).map(([field]) => ({
        user,
        field,
        targets: (indexes.get(field)?.get(user[field]) ?? []).filter((target) => meet(entry, target)),
      })),
    );
}

/**
 * Gives all entries new keys at once, and has every reference follow.
 * Zones may share a key, and a reference then stays for as long as one of them keeps it.
 * @param {Contents} contents
 * @param {(entry: Entry) => string} keyOf
 */
export function rekey(contents, keyOf) {
  const references = referencesIn(contents);
  const sources = grouped(contents.sources, ({ key }) => key);
  /** @type {(key: string, targets?: Entry[]) => string} */
  const followed = (key, targets = []) => {
    const keys = targets.map(keyOf);
    return keys.includes(key) ? key : (keys[0] ?? nameIn(key));
  };
  const entries = SECTIONS.flatMap((part) => contents[part]);
  for (const { user, field, targets } of entries.flatMap(references)) user[field] = followed(user[field], targets);
  for (const entry of entries) {
    for (const field of ["source", "camera"]) entry[field] &&= followed(entry[field], sources.get(entry[field]));
  }
  for (const entry of PARTS.flatMap((part) => contents[part])) entry.key = keyOf(entry);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 */
export function grouped(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
