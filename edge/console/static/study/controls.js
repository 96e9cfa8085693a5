// @ts-check
// The study's fields. Each follows other editors' changes, except while it is being typed in.
/** @import { StudyStore } from "./store.js" */
/** @import { Fields, Study } from "./types.js" */
import { canEdit } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { round } from "../lib/format.js";
import { VALUES } from "./edits.js";

/**
 * @typedef {object} Control
 * @property {HTMLInputElement} element
 * @property {() => Fields[string] | undefined} read gives undefined to leave the field as it was
 * @property {(value: Fields[string]) => void} write
 */

/** One field of a step, or of the study. An edit names the value that its editor saw before they began. */
export class BoundField {
  #isTyping = false;
  /** @type {{ value: Fields[string], searches: number }} */
  #seen = { value: null, searches: 0 };

  /**
   * @param {StudyStore} store
   * @param {string | null} step
   * @param {string} name
   * @param {Control} control
   * @param {AbortSignal} signal
   */
  constructor(store, step, name, control, signal) {
    this.store = store;
    this.step = step;
    this.name = name;
    this.control = control;
    this.element = control.element;
    this.element.disabled = !canEdit();
    this.element.addEventListener("input", () => {
      this.#isTyping = true;
    });
    this.element.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      this.#isTyping = false;
      store.changed();
    });
    this.element.addEventListener("change", () => this.element.reportValidity() && this.commit());
    this.element.addEventListener("blur", () => this.commit());
    addEventListener("pagehide", () => this.commit(), { signal });
    signal.addEventListener("abort", () => this.commit());
  }

  /** @param {Study} study */
  show(study) {
    const owner = this.step === null ? study : study.steps.find(({ id }) => id === this.step);
    if (this.#isTyping || !owner) return;
    this.#seen = { value: Reflect.get(owner, this.name), searches: study.searches };
    if (this.control.read() !== this.#seen.value || !this.element.checkValidity()) this.control.write(this.#seen.value);
  }

  commit() {
    if (!this.#isTyping || !this.element.checkValidity()) return;
    this.#isTyping = false;
    const value = this.control.read();
    const { value: old, searches } = this.#seen;
    if (value === undefined || value === old) this.store.changed();
    else this.store.edit({ step: this.step, old: { [this.name]: old }, new: { [this.name]: value } }, searches);
  }
}

/**
 * @param {object} attributes
 * @returns {Control}
 */
export function nameControl(attributes) {
  const element = h("input", { maxlength: 128, autocomplete: "off", ...attributes });
  return {
    element,
    read: () => element.value.trim() || undefined,
    write: (name) => Object.assign(element, { value: name }),
  };
}

/**
 * Seconds that may be left out.
 * @param {object} attributes
 * @returns {Control}
 */
export function secondsControl(attributes) {
  const element = h("input", { type: "number", step: "any", min: 0.1, max: 86400, ...attributes });
  return {
    element,
    read: () => (element.value === "" ? null : Number(element.value)),
    write: (seconds) => Object.assign(element, { value: seconds ?? "" }),
  };
}

/**
 * A frame of the template, which is typed in seconds.
 * @param {number} rate
 * @returns {Control}
 */
export function frameControl(rate) {
  const element = h("input", { type: "number", step: rate === 10 ? 0.1 : "any" });
  return {
    element,
    read: () => (element.value === "" ? undefined : Math.round(Number(element.value) * rate)),
    write: (frame) => Object.assign(element, { value: round(Number(frame) / rate) }),
  };
}

/** @returns {Control} */
export function valueControl() {
  const element = h(
    "select",
    {},
    VALUES.map(([, text]) => h("option", {}, text)),
  );
  return {
    element,
    read: () => VALUES[element.selectedIndex][0],
    write: (adds) => Object.assign(element, { selectedIndex: VALUES.findIndex(([value]) => value === adds) }),
  };
}

/** @returns {Control} */
export function tickControl() {
  const element = h("input", { type: "checkbox" });
  return { element, read: () => element.checked, write: (checked) => Object.assign(element, { checked }) };
}
