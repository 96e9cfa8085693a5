// @ts-check
// A study's headline figures, and its table of cycles.
/** @import { StudyStore } from "./store.js" */
/** @import { Cycle, Figures, Study } from "./types.js" */
import { button, h, icon, redraw, table } from "../lib/dom.js";
import { count, duration, percent, position } from "../lib/format.js";
import { notice } from "../lib/states.js";

const ROWS = 25; // of cycles, that are listed at first

/** @type {(seconds: number) => string} */
const signed = (seconds) => `${seconds > 0 ? "+" : seconds < 0 ? "−" : ""}${duration(Math.abs(seconds))}`;

/** @type {(value: string | number, label: string) => HTMLElement} */
const headline = (value, label) => h("div", {}, h("b", { class: "figure" }, value), h("p", { class: "muted" }, label));

/** @param {Figures} figures */
export function headlines({ spread: { cycles: timed, median, min, max }, cycles, steps, takt, over_takt: over }) {
  const counted = headline(
    timed,
    timed === cycles.length ? `${timed === 1 ? "cycle" : "cycles"} timed` : `of ${count(cycles.length, "cycle")} timed`,
  );
  if (median === null || min === null || max === null) return [counted];
  const all = Object.values(steps);
  const unsaid = all.filter((step) => step.adds_value === null).length;
  const adding = all.reduce((sum, step) => sum + (step.adds_value ? (step.share ?? 0) : 0), 0);
  return [
    counted,
    headline(duration(median), `median; ${duration(min)} to ${duration(max)}`),
    takt && headline(over, "over takt"),
    unsaid < all.length &&
      headline(percent(adding), `adds value${unsaid ? `; ${count(unsaid, "step")} not marked` : ""}`),
  ];
}

/**
 * Says which recordings count in the figures only in part, or not at all.
 * @param {Study} study
 * @param {Figures} figures
 */
export const caveats = (study, { recordings, cycles }) =>
  recordings.map(({ notes }, index) => {
    const isUnused = !cycles.some(({ recording }) => recording === index);
    const all = [...notes, ...(isUnused ? ["No cycle like this one was found in it."] : [])];
    return all.map((text) => notice("warn", `${study.recordings[index].title}: ${text}`));
  });

export class CycleTable {
  element = h("section", { class: "card cycle-table", "aria-label": "Cycles" });
  #most = ROWS;

  /**
   * @param {StudyStore} store
   * @param {(cycle: Cycle) => void} play
   */
  constructor(store, play) {
    this.store = store;
    this.play = play;
  }

  show() {
    const { figures } = this.store;
    this.element.hidden = !figures?.cycles.length;
    if (figures) redraw(this.element, [figures.revision, this.#most], () => this.#content(figures));
  }

  /** @param {Figures} figures */
  #content(figures) {
    const { cycles, takt, recordings, most_different: different, set_apart: apart } = figures;
    const hasWorkers = cycles.some(({ worker }) => worker !== cycles[0].worker);
    const listed = cycles.filter(({ cycle }) => cycle <= this.#most || different.includes(cycle));
    const heads = ["Cycle", hasWorkers && "Worker", "At", "Time", takt && "Against takt", "Note", " "];
    const rows = listed.map((cycle) => [
      cycle.cycle,
      cycle.worker,
      position(cycle.t - recordings[cycle.recording].start),
      h("b", { class: "timed" }, duration(cycle.duration)),
      cycle.over_takt === null
        ? ""
        : h("span", { class: `timed ${cycle.over_takt > 0 ? "chip bad" : ""}` }, signed(cycle.over_takt)),
      h("div", { class: "row timed" }, notes(cycle, different.includes(cycle.cycle))),
      cycles.length > 1 &&
        button(icon("play"), () => this.play(cycle), {
          class: "quiet square",
          "aria-label": `Play cycle ${cycle.cycle} side by side`,
        }),
    ]);
    const more = () => {
      this.#most += 4 * ROWS;
      this.show();
    };
    const kinds = [...new Set(apart.map(({ kind }) => kind))].map((kind) => {
      const own = apart.filter((one) => one.kind === kind);
      const seconds = own.reduce((sum, one) => sum + one.duration, 0);
      return `${kind} (${seconds ? duration(seconds) : own.length})`;
    });
    return [
      h(
        "header",
        {},
        h("h2", {}, "Cycles"),
        kinds.length > 0 && h("span", { class: "muted" }, `Set apart: ${kinds.join(", ")}`),
      ),
      table(
        heads.filter(Boolean),
        rows.map((cells) => cells.filter((_, index) => heads[index])),
      ),
      listed.length < cycles.length && h("footer", {}, button(`Show more (${cycles.length - listed.length})`, more)),
    ];
  }
}

/**
 * @param {Cycle} cycle
 * @param {boolean} differs whether it is among those that differ most
 */
const notes = ({ status, skipped, repeated, step_at_fault: step, step_from_median: excess }, differs) => [
  status !== "timed" && h("span", { class: "chip warn" }, `Not timed: ${status}`),
  skipped && h("span", {}, `Skipped: ${skipped}`),
  repeated && h("span", {}, `Done again: ${repeated}`),
  differs && excess !== null && h("span", {}, h("b", {}, step), ` ${signed(excess)} from its median`),
];
