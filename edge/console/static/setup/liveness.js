// @ts-check
// Says whether the pipeline runs with the file as it is, and if not, what it lacks.
/** @import { FileState } from "./types.js" */
import { button, h, own } from "../lib/dom.js";
import { listed, sentence } from "../lib/format.js";
import { notice } from "../lib/states.js";

const CHIPS = {
  live: ["good", "In use"],
  behind: ["warn", "Not all in use"],
  starting: ["warn", "Pipeline starting"],
  not_running: ["warn", "Not in use: no pipeline runs"],
  failed: ["bad", "Not in use: the pipeline has failed"],
  unknown: ["warn", "The pipeline does not say what it uses"],
};
const KEYS = { rules: "alert rules", record: "recording" };

/** @type {(keys: string[]) => string} */
const inWords = (keys) => listed(keys.map((key) => own(KEYS, key) ?? key));

/** @param {FileState | null} state */
export function livenessChip(state) {
  if (!state) return null;
  const [tone, text] = state.error ? ["bad", "Not in use: the file has a fault"] : CHIPS[state.pipeline.state];
  return h("span", { class: `chip dot liveness ${tone}` }, text);
}

/**
 * @param {FileState | null} state
 * @param {{ apply: () => Promise<void>, restore: () => Promise<void> }} actions
 */
export function livenessNotice(state, { apply, restore }) {
  if (!state) return null;
  if (state.error) {
    const text = `The file cannot be loaded, so this is its last good version. ${sentence(state.error)}`;
    return notice("bad", text, button("Restore the last version", restore, { class: "edits" }));
  }
  const { reload, restart, can_restart: canRestart, log } = state.pipeline;
  if (log.length) return notice("bad", ["The pipeline has stopped with this:", h("pre", {}, log.join("\n"))]);
  if (!reload.length && !restart.length) return null;
  const cure = canRestart ? "" : ` Restart it for the ${inWords(restart)}.`;
  const label = restart.length && canRestart ? "Restart and apply" : reload.length && "Apply";
  return notice(
    "warn",
    `The pipeline has not taken up the file's ${inWords([...reload, ...restart])}.${restart.length ? cure : ""}`,
    label ? button(label, apply, { class: "edits" }) : null,
  );
}
