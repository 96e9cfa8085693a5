// @ts-check
// The editor of the steps: a typical cycle, its strip, and a row of fields and figures for each step.
/** @import { StudyStore } from "./store.js" */
/** @import { Cycle, Study } from "./types.js" */
import { canEdit } from "../lib/api.js";
import { button, fill, h, icon, own, redraw, swatch } from "../lib/dom.js";
import { duration, percent, round } from "../lib/format.js";
import { BoundField, frameControl, nameControl, secondsControl, tickControl, valueControl } from "./controls.js";
import { edgesOf, merging, splitting, startLimits, stepAt } from "./edits.js";
import { StepStrip, stepColour } from "./strip.js";
import { placeOf, RecordingView, sameCycle, timeAt } from "./view.js";

const HEADS = ["Step", "Starts at (s)", "Value", "Median", "Share", "Alert after (s)", "Optional", ""];
const DOUBLE_CLICK = 2; // a click's `detail`; the second would merge the row that has just moved up

export class StepEditor {
  /** @type {Map<string, StepForm>} */
  #rows = new Map();
  #body = h("tbody");
  /** @type {Cycle | undefined} */
  #cycle;
  #place = 0;

  /**
   * @param {StudyStore} store
   * @param {HTMLElement} tools what else its header offers
   * @param {AbortSignal} signal
   */
  constructor(store, tools, signal) {
    this.store = store;
    this.signal = signal;
    this.view = new RecordingView(store.url, signal);
    this.view.moved = () => this.#followPlayer();
    this.strip = new StepStrip(store, "Moment in the cycle", (place) => this.#seek(place), canEdit());
    this.play = button("", () => this.#togglePlay(), { class: "square" });
    this.split = button("Split here", () => this.#split(), { class: "edits" });
    this.caption = h("span", { class: "muted" });
    this.hint = h("span", { class: "muted end edits" });
    const head = h(
      "thead",
      {},
      h(
        "tr",
        {},
        HEADS.map((text) => h("th", {}, text)),
      ),
    );
    this.element = h(
      "section",
      { class: "card step-editor", "aria-label": "Steps" },
      h("header", {}, h("h2", {}, "Steps"), this.caption, tools),
      h(
        "div",
        { class: "body stack" },
        this.view.element,
        this.strip.element,
        h("div", { class: "row" }, this.play, this.split, this.hint),
      ),
      h("div", { class: "scrolls" }, h("table", {}, head, this.#body)),
    );
  }

  show() {
    const { study, figures } = this.store;
    this.#showRows(study);
    this.strip.show();
    this.hint.textContent = study.frames
      ? "Drag a boundary to move it."
      : "The hands go somewhere new each time, so a cycle is a thing taken and put down.";
    const cycles = figures?.cycles ?? [];
    const before = this.#cycle;
    const cycle = sameCycle(cycles, before) ?? cycles.find((one) => one.cycle === figures?.typical);
    this.#cycle = cycle;
    this.view.element.hidden = Boolean(figures && !cycle);
    this.caption.textContent = cycle ? `as in cycle ${cycle.cycle}` : "";
    if (cycle && cycle !== before) {
      this.view.person = cycle.person;
      this.view.open(cycle.recording, () => this.view.player?.playing || this.#seek(this.#place));
    }
    this.#showPlace();
  }

  /** @param {Study} study */
  #showRows(study) {
    const gone = [...this.#rows].filter(([id]) => !study.steps.some((step) => step.id === id));
    for (const [id, row] of gone) {
      this.#rows.delete(id);
      queueMicrotask(() => row.close());
    }
    const kept = study.steps.map(({ id }, index) => {
      const row = this.#rows.get(id) ?? new StepForm(this.store, id, () => this.#goTo(id), this.signal);
      this.#rows.set(id, row);
      row.show(study, index);
      return row.element;
    });
    // A row that stays is never moved, since that would take the focus from it.
    for (const [index, element] of kept.entries()) {
      if (!element.parentNode) index ? kept[index - 1].after(element) : this.#body.prepend(element);
    }
  }

  /** @param {string} id */
  #goTo(id) {
    const { study } = this.store;
    const index = study.steps.findIndex((step) => step.id === id);
    const edges = edgesOf(study);
    if (index >= 0 && index !== stepAt(study, this.#place)) this.#seek((edges[index] + edges[index + 1]) / 2);
  }

  /** @param {number} place */
  #seek(place) {
    this.#place = Math.min(place, edgesOf(this.store.study).at(-1) ?? 0);
    this.view.player?.play(false);
    if (this.#cycle) this.view.player?.seek(timeAt(this.#cycle, this.#place));
    this.#showPlace();
  }

  #togglePlay() {
    const { player } = this.view;
    if (player && !player.playing && this.#place >= (edgesOf(this.store.study).at(-1) ?? 0)) this.#seek(0);
    player?.play();
  }

  #followPlayer() {
    const cycle = this.#cycle;
    const { player } = this.view;
    if (cycle && player?.playing) {
      this.#place = placeOf(cycle.times, player.t - cycle.t);
      if (player.t >= cycle.t + cycle.duration) this.#seek(cycle.times.length - 1);
    }
    this.#showPlace();
  }

  #showPlace() {
    const { study } = this.store;
    const isPlaying = Boolean(this.view.player?.playing);
    this.strip.showPlayhead(this.#place);
    redraw(this.play, isPlaying, () => icon(isPlaying ? "pause" : "play"));
    this.play.ariaLabel = isPlaying ? "Pause" : "Play the cycle";
    this.split.hidden = !study.frames;
    this.split.disabled = Boolean(study.pending) || !splitting(study, Math.round(this.#place));
    const current = study.steps[stepAt(study, this.#place)];
    for (const [id, row] of this.#rows) row.element.classList.toggle("current", id === current?.id);
  }

  #split() {
    const change = splitting(this.store.study, Math.round(this.#place));
    if (!change?.step) return;
    this.store.edit(change);
    this.#rows.get(change.step)?.fields.name.element.select();
  }
}

class StepForm {
  #closing = new AbortController();

  /**
   * @param {StudyStore} store
   * @param {string} id
   * @param {() => void} onfocusin
   * @param {AbortSignal} signal
   */
  constructor(store, id, onfocusin, signal) {
    this.store = store;
    this.id = id;
    signal.addEventListener("abort", () => this.#closing.abort(), { signal: this.#closing.signal });
    /** @type {(name: string, control: import("./controls.js").Control) => BoundField} */
    const bind = (name, control) => new BoundField(store, id, name, control, this.#closing.signal);
    this.fields = {
      name: bind("name", nameControl({})),
      start: bind("start", frameControl(store.study.rate)),
      value: bind("adds_value", valueControl()),
      max: bind("max", secondsControl({ placeholder: "Never" })),
      optional: bind("optional", tickControl()),
    };
    /** @param {MouseEvent} event */
    const merge = ({ detail }) => {
      const step = store.study.steps.find((one) => one.id === id);
      if (step && detail < DOUBLE_CLICK) store.edit(merging(step));
    };
    this.merge = button([icon("up"), "Merge"], merge, { class: "quiet edits" });
    this.number = h("span", { class: "row number" });
    this.median = h("td", { class: "timed" });
    this.share = h("td", { class: "timed" });
    const cell = (/** @type {BoundField} */ field) => h("td", {}, field.element);
    const { name, start, value, max, optional } = this.fields;
    this.element = h(
      "tr",
      { onfocusin },
      h("td", {}, h("div", { class: "row" }, this.number, name.element)),
      cell(start),
      cell(value),
      this.median,
      this.share,
      cell(max),
      cell(optional),
      h("td", {}, this.merge),
    );
    for (const [index, head] of HEADS.entries()) this.element.cells[index].dataset.head = head;
  }

  /**
   * @param {Study} study
   * @param {number} index
   */
  show(study, index) {
    const number = index + 1;
    const { name, start, value, max, optional } = this.fields;
    const labels = new Map([
      [name, "Name"],
      [start, "Start in seconds"],
      [value, "Value"],
      [max, "Alert time"],
      [optional, "Optional"],
    ]);
    const canMove = index > 0 && study.frames > 0;
    if (canMove) {
      const [min, last] = startLimits(study, index).map((frame) => String(round(frame / study.rate)));
      Object.assign(start.element, { min, max: last });
    }
    start.element.hidden = !study.frames;
    for (const [field, label] of labels) {
      field.element.ariaLabel = `${label} of step ${number}`;
      field.element.disabled = !canEdit() || Boolean(study.pending) || (field === start && !canMove);
      field.show(study);
    }
    this.merge.hidden = !canMove;
    this.merge.disabled = study.steps.length <= 2 || Boolean(study.pending);
    this.merge.ariaLabel = this.merge.title = `Merge step ${number} into the step above`;
    redraw(this.number, number, () => [swatch(stepColour(study, index)), number]);
    const timed = own(this.store.figures?.steps ?? {}, this.id);
    fill(this.median, timed?.median == null ? "–" : duration(timed.median));
    fill(this.share, timed?.share == null ? "–" : percent(timed.share));
  }

  /** What was being typed in it becomes an edit, which the console then refuses in words. */
  close() {
    this.#closing.abort();
    this.element.remove();
  }
}
