// @ts-check
// Entries that are at every station. Nothing done at one station takes one from the others unasked.
/** @import { Draft } from "./draft.js" */
/** @import { Entry, Part } from "./types.js" */
import { h } from "../lib/dom.js";
import { ask, toast } from "../lib/states.js";

/** @type {(draft: Draft, entry: Entry) => boolean} */
export const isShared = (draft, entry) => entry.source === null && draft.stations.length > 1;

/**
 * Resolves to whether the other stations are to keep the entry, or to null if the editor cancels.
 * @param {string} title
 * @param {[string, string]} choices that in which they keep it, and that in which they lose it
 * @param {string} yes
 */
async function askAboutOthers(title, choices, yes) {
  const inputs = choices.map((_, index) => h("input", { type: "radio", name: "others", checked: index === 0 }));
  const labels = inputs.map((input, index) => h("label", { class: "tick" }, input, choices[index]));
  return (await ask(title, [h("p", {}, "It is at every station."), labels], yes)) ? inputs[0].checked : null;
}

/** @type {(draft: Draft, part: Part, entry: Entry) => Promise<void>} */
export async function removeShared(draft, part, entry) {
  const here = draft.nameOf("sources", draft.station);
  const othersKeep = await askAboutOthers(`Remove ${entry.name}?`, [`Only at ${here}`, "At every station"], "Remove");
  if (othersKeep === null) return;
  const removed = othersKeep ? draft.unshare(part, entry) : entry;
  if (removed) draft.remove(part, removed);
  else draft.changed(true);
}

/** @type {(draft: Draft, part: Part, entry: Entry, isWanted: boolean) => Promise<void>} */
export async function setShared(draft, part, entry, isWanted) {
  const here = draft.nameOf("sources", draft.station);
  const othersKeep =
    !isWanted &&
    draft.findSaved(part, entry.id)?.source === null &&
    (await askAboutOthers(
      `Stop sharing ${entry.name}?`,
      ["Each station keeps a copy", `Only ${here} keeps it`],
      "Stop sharing",
    ));
  if (othersKeep) draft.unshare(part, entry);
  else if (othersKeep === false) entry.source = isWanted ? null : draft.station;
  draft.changed(true);
}

/** @param {Draft} draft */
export function afterRenaming(draft) {
  const names = draft.unshareDiverged().map(({ name }) => name);
  if (!names.length) return;
  draft.changed(false);
  toast(`Each station now has its own copy of ${names.join(" and ")}, since the others keep the old name.`, "warn");
}
