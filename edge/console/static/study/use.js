// @ts-check
// Putting a study's steps to use, as a procedure in the config.
/** @import { StudyStore } from "./store.js" */
/** @import { Study } from "./types.js" */
import { get } from "../lib/api.js";
import { field, fill, h, select } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { ask, notice, toastOutcome } from "../lib/states.js";

/**
 * Asks for a station and a name, and again with the reason if the console refuses them.
 * @param {StudyStore} store
 * @param {{ name: string, source: string | null }} chosen
 * @param {string} [refusal]
 * @returns {Promise<void>}
 */
export async function putToUse(
  store,
  chosen = store.saved.uses[0] ?? { name: store.saved.name, source: null },
  refusal = "",
) {
  /** @type {{ revision: string, stations: string[], procedures: { name: string, source?: string }[] }} */
  const { revision: config_revision, stations, procedures } = await get("/api/setup");
  await store.flush();
  const { revision, steps, recordings } = store.saved;
  const warning = h("div");
  const warn = () => {
    const taken = procedures.some(
      (one) => one.name === name.value.trim() && (one.source ?? source.value) === source.value,
    );
    fill(
      warning,
      taken && notice("warn", `This replaces the steps of the procedure ${name.value.trim()} at ${source.value}.`),
    );
  };
  const name = h("input", { value: chosen.name, required: true, maxlength: 128, oninput: warn });
  const likely = [chosen.source, ...recordings.map(({ station }) => station), stations.length === 1 && stations[0]];
  const options = [["", "Choose…"], ...stations.map((one) => [one, one])];
  const source = select(options, likely.find((one) => one && stations.includes(one)) ?? "", warn, { required: true });
  warn();
  const content = [
    refusal && notice("bad", refusal),
    h(
      "p",
      {},
      `The pipeline will time these ${steps.length} steps, and raise an alert when one is skipped. `,
      "Choose the station whose camera made the recording, from the same place.",
    ),
    h("div", { class: "fields" }, field("Station", source), field("Name of the procedure", name)),
    warning,
    h("p", { class: "muted" }, "It gets a copy of the steps, which stays as it is if the study is edited or deleted."),
  ];
  if (!(await ask("Put it to use", content, "Save"))) return;
  const asked = { name: name.value.trim(), source: source.value };
  try {
    toastOutcome("The procedure has been saved.", await store.post("use", { ...asked, revision, config_revision }));
  } catch (error) {
    await putToUse(store, asked, sentence(/** @type {Error} */ (error).message));
  }
}

/** @param {Study} study */
export const useChips = ({ uses }) =>
  uses.map(({ name, source, is_current: isCurrent }) =>
    h(
      "span",
      { class: `chip dot ${isCurrent ? "good" : "warn"}` },
      `In use at ${source ?? "every station"} as ${name}${isCurrent ? "" : ", with earlier steps"}`,
    ),
  );
