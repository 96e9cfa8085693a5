// @ts-check
// Shows both sides of each conflict, in the forms' words, and lets the editor choose.
/** @import { Draft } from "./draft.js" */
/** @import { Conflict, Entry, Part, Step } from "./types.js" */
import { button, h, own } from "../lib/dom.js";
import { CHANGES } from "../lib/items.js";
import { nameIn } from "./contents.js";
import { kindOf } from "./faults.js";
import { describeSource, RECORDING } from "./source_input.js";

/** @typedef {(part: Part, key: string) => string} NameOf */

/**
 * @param {Draft} draft
 * @param {Conflict} conflict
 */
export function conflictCard(draft, conflict) {
  const { part, id } = conflict;
  const [mine, theirs] = [draft.find(part, id), draft.findSaved(part, id)];
  const { name, source } = /** @type {Entry} */ (theirs ?? mine);
  const at = source && draft.stations.length > 1 ? ` at ${draft.nameOf("sources", source)}` : "";
  const subject = part === "record" ? "what is recorded" : `the ${kindOf(part)} ${name}${at}`;
  const keys = mine && theirs ? conflict.keys : Object.keys(mine ?? theirs ?? {}).filter((key) => key !== "source");
  /** @type {(title: string, entry: Entry | undefined, nameOf: NameOf, keep: () => void) => HTMLElement} */
  const side = (title, entry, nameOf, keep) =>
    h(
      "div",
      { class: "side" },
      h("small", {}, title),
      h(
        "div",
        {},
        (entry ? inWords(entry, keys, nameOf) : ["Removed"]).map((line) => h("p", {}, line)),
      ),
      button(`Keep ${title.toLowerCase()}`, keep),
    );
  return h(
    "section",
    { class: "notice warn conflict", "aria-label": `Conflict over ${subject}` },
    h("b", {}, `You and someone else have both changed ${subject}.`),
    side("Mine", mine, draft.nameOf, () => draft.keepMine(conflict)),
    side(
      "Theirs",
      theirs,
      (_, key) => nameIn(key),
      () => draft.keepTheirs(conflict),
    ),
  );
}

/**
 * The lines that say what an entry or a step has at these keys.
 * @param {Entry | Step} entry
 * @param {string[]} keys
 * @param {NameOf} nameOf
 * @returns {string[]}
 */
function inWords(entry, keys, nameOf) {
  /** @type {(points: number[][]) => string} */
  const corners = (points) => points.map((point) => `(${point.join(", ")})`).join(" to ");
  /** @type {(step: Step) => string} */
  const stepText = (step) => inWords(step, Object.keys(step), nameOf).join(", ");
  /** @type {Record<string, (value: any) => string | string[]>} */
  const words = {
    name: (name) => `Called ${name}`,
    source: (key) => (key ? `At ${nameOf("sources", key)}` : "At every station"),
    camera: (key) => `In the picture of ${nameOf("sources", key)}`,
    ...Object.fromEntries(["rectangle", "polygon", "box", "picture"].map((key) => [key, corners])),
    steps: (/** @type {Step[]} */ steps) => steps.map((step, index) => `${index + 1}. ${stepText(step)}`),
    any_order: (/** @type {Step[]} */ steps) => `In any order: ${steps.map(stepText).join("; ")}`,
    study: (folder) => `The steps in ${folder}`,
    action: (action) => `Action ${action}`,
    zone: (key) => `In the zone ${nameOf("zones", key)}`,
    bin: (key) => `In the bin ${nameOf("bins", key)}`,
    angle: (angle) => `Angle ${angle.replaceAll("_", " ")}`,
    item: (change) => own(CHANGES, change),
    optional: () => "Optional",
    max: (seconds) => `Alert after ${seconds} s`,
    takt: (seconds) => `Takt ${seconds} s`,
    timeout: (seconds) => `Broken off after ${seconds} s`,
    above: (degrees) => `Above ${degrees}°`,
    below: (degrees) => `Below ${degrees}°`,
    longer: (seconds) => `For over ${seconds} s`,
    over: (times) => `Over ${times} times`,
    within: (seconds) => `Within ${seconds} s`,
    kind: () => describeSource(/** @type {Entry} */ (entry)),
    mode: (mode) => own(RECORDING, mode),
  };
  const lines = keys.flatMap((key) => (entry[key] === undefined ? [] : (words[key]?.(entry[key]) ?? [])));
  return lines.length ? lines : ["Not set"];
}
