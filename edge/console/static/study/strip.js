// @ts-check
// The cycle as a strip of its steps, with a playhead and, for an editor, boundaries that can be moved.
/** @import { StudyStore } from "./store.js" */
/** @import { Study } from "./types.js" */
import { inkOn } from "../lib/canvas.js";
import { h, redraw } from "../lib/dom.js";
import { clamp } from "../lib/format.js";
import { edgesOf, startLimits, withChange } from "./edits.js";

/** @type {Record<string, number>} */
const ARROWS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };
const LEAST_DRAG = 3; // pixels, below which a press on a boundary does not move it

/** @type {(study: Study, index: number) => string} */
export const stepColour = ({ colours }, index) => colours[index % colours.length];

export class StepStrip {
  #steps = h("div", { class: "strip-steps" });
  #handles = h("div");
  /** @type {{ step: string, x: number, searches: number, from: number, to: number } | null} */
  #drag = null;
  #place = 0;

  /**
   * @param {StudyStore} store
   * @param {string} label of the playhead
   * @param {(place: number) => void} seek
   * @param {boolean} isEditable
   */
  constructor(store, label, seek, isEditable) {
    this.store = store;
    this.seek = seek;
    this.isEditable = isEditable;
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => onArrow(event, (by) => seek(clamp(Math.round(this.#place) + by, 0, this.#length)));
    this.playhead = h("div", { class: "playhead", role: "slider", tabindex: 0, "aria-label": label, onkeydown });
    this.element = h("div", { class: "strip" }, this.#steps, this.playhead, this.#handles);
    /** @param {PointerEvent} event */
    const scrub = (event) => {
      if (event.type === "pointerdown") this.#steps.setPointerCapture(event.pointerId);
      if (this.#steps.hasPointerCapture(event.pointerId)) seek(clamp(this.#placeAt(event.clientX), 0, this.#length));
    };
    for (const type of ["pointerdown", "pointermove"]) this.#steps.addEventListener(type, scrub);
  }

  get #length() {
    return edgesOf(this.store.study).at(-1) ?? 1;
  }

  /** @param {number} place */
  showPlayhead(place) {
    this.#place = place;
    this.playhead.style.left = `${(100 * place) / this.#length}%`;
    Object.assign(this.playhead, { ariaValueMin: 0, ariaValueMax: this.#length, ariaValueNow: Math.round(place) });
  }

  show() {
    const drag = this.#drag;
    const { study: shown } = this.store;
    const study = drag ? withChange(shown, { step: drag.step, old: {}, new: { start: drag.to } }) : shown;
    const edges = edgesOf(study);
    const percent = (/** @type {number} */ frames) => `${(100 * frames) / this.#length}%`;
    redraw(this.#steps, [study.steps, study.frames], () =>
      study.steps.map(({ name }, index) => {
        const background = stepColour(study, index);
        const style = { width: percent(edges[index + 1] - edges[index]), background, color: inkOn(background) };
        return h("div", { style, title: name }, h("span", {}, name));
      }),
    );
    const movable = this.isEditable && study.frames && !study.pending ? study.steps.slice(1) : [];
    if (!drag)
      redraw(
        this.#handles,
        movable.map(({ id }) => id),
        () => movable.map(({ id }) => this.#handle(id)),
      );
    for (const handle of this.#handles.children) {
      const index = study.steps.findIndex(({ id }) => id === handle.dataset.step);
      if (index < 0) continue;
      const [ariaValueMin, ariaValueMax] = startLimits(study, index);
      const { name, start } = study.steps[index];
      handle.style.left = percent(start);
      Object.assign(handle, { ariaLabel: `Start of ${name}`, ariaValueMin, ariaValueMax, ariaValueNow: start });
      handle.ariaValueText = `${(start / study.rate).toFixed(1)} s`;
    }
  }

  /** @param {number} x */
  #placeAt(x) {
    const { left, width } = this.element.getBoundingClientRect();
    return ((x - left) / width) * this.#length;
  }

  /** @param {string} step */
  #handle(step) {
    /** @param {PointerEvent} event */
    const onpointerdown = (event) => {
      handle.setPointerCapture(event.pointerId);
      this.#begin(step, event.clientX);
    };
    /** @param {PointerEvent} event */
    const onpointermove = ({ clientX }) => {
      const drag = this.#drag;
      if (!drag || (drag.to === drag.from && Math.abs(clientX - drag.x) < LEAST_DRAG)) return;
      this.#moveBy(this.#placeAt(clientX) - this.#placeAt(drag.x));
    };
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) =>
      onArrow(event, (by) => {
        this.#begin(step, 0);
        this.#moveBy(by);
        this.#end(true);
      });
    const ends = { onpointerup: () => this.#end(true), onpointercancel: () => this.#end(false) };
    const attributes = { class: "boundary", role: "slider", tabindex: 0, "data-step": step };
    const handle = h("div", { ...attributes, onpointerdown, onpointermove, onkeydown, ...ends });
    return handle;
  }

  /**
   * @param {string} step
   * @param {number} x
   */
  #begin(step, x) {
    const { steps, searches } = this.store.study;
    const from = steps.find(({ id }) => id === step)?.start ?? 0;
    this.#drag = { step, x, searches, from, to: from };
    this.seek(from);
  }

  /** @param {number} frames */
  #moveBy(frames) {
    const { study } = this.store;
    const drag = this.#drag;
    const index = study.steps.findIndex(({ id }) => id === drag?.step);
    if (!drag || index < 0) return;
    const [first, last] = startLimits(study, index);
    drag.to = clamp(Math.round(drag.from + frames), first, last);
    this.seek(drag.to);
    this.show();
  }

  /** @param {boolean} keeps */
  #end(keeps) {
    const drag = this.#drag;
    this.#drag = null;
    if (keeps && drag && drag.to !== drag.from) {
      this.store.edit({ step: drag.step, old: { start: drag.from }, new: { start: drag.to } }, drag.searches);
    }
    this.show();
  }
}

/**
 * @param {KeyboardEvent} event
 * @param {(by: number) => void} move
 */
function onArrow(event, move) {
  if (!Object.hasOwn(ARROWS, event.key)) return;
  event.preventDefault();
  move(ARROWS[event.key]);
}
