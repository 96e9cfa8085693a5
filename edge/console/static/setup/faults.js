// @ts-check
// What is wrong with a draft, and marking it at its field.
/** @import { Draft } from "./draft.js" */
/** @import { Contents, Entry, Fault, Part, Refusal } from "./types.js" */
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { grouped, meet, PARTS } from "./contents.js";

/** @type {Part[][]} The entries of each share their names. Several areas may be one zone, so zones are not here. */
const NAMESPACES = [["sources"], ["bins"], ["procedures", "rules"]];
/** @type {Record<string, string>} */
const SECRETS = { password: "password", url: "address" };

/** @type {(part: Part) => string} */
export const kindOf = (part) => (part === "record" ? "setting" : part.slice(0, -1));

/**
 * The faults that show while one types. The console finds the rest.
 * @param {Draft} draft
 * @returns {Fault[]}
 */
export function ownFaults({ contents, base }) {
  /** @type {(parts: Part[]) => { part: Part, entry: Entry }[]} */
  const listed = (parts) => parts.flatMap((part) => contents[part].map((entry) => ({ part, entry })));
  const saved = new Map(PARTS.flatMap((part) => base[part].map((entry) => [entry.id, entry])));
  /** @type {Fault[]} */
  const faults = [];
  for (const { part, entry } of listed(PARTS)) {
    if (!entry.name) faults.push({ part, id: entry.id, field: "name", why: "give it a name" });
    for (const field of entry.input?.retype ?? []) {
      const why = `type the ${SECRETS[field]} again, since the browser keeps nothing that may be secret`;
      faults.push({ part, id: entry.id, field, why });
    }
  }
  for (const namesakes of NAMESPACES.flatMap((parts) => [
    ...grouped(listed(parts), ({ entry }) => entry.name).values(),
  ])) {
    for (const { part, entry } of namesakes) {
      const was = saved.get(entry.id);
      if (!entry.name || (was?.name === entry.name && was.source === entry.source)) continue;
      const other = namesakes.find((one) => one.entry !== entry && meet(one.entry, entry));
      if (other) faults.push({ part, id: entry.id, field: "name", why: `another ${kindOf(other.part)} has this name` });
    }
  }
  return faults;
}

/**
 * The fault that the console has found in what was sent, if it lies in a form.
 * @param {Refusal} refusal
 * @param {Contents} sent
 * @returns {Fault | undefined}
 */
export function faultOf({ field = [], why = "" }, sent) {
  const [first, index, ...rest] = field;
  const part = first === "stations" ? "sources" : PARTS.find((one) => one === first);
  const entry = part === first ? part && sent[part][part === "record" ? 0 : Number(index)] : undefined;
  return part && { part, id: entry?.id ?? null, field: rest.join("."), why };
}

/**
 * The first control that the browser finds wrong, such as a number that cannot be read.
 * @param {HTMLElement} forms
 * @returns {Fault | undefined}
 */
export function browserFault(forms) {
  const control = forms.querySelector("input:invalid");
  const card = control?.closest("[data-id]");
  if (!(control instanceof HTMLInputElement && card instanceof HTMLElement)) return undefined;
  const { part, id = null } = card.dataset;
  return { part: /** @type {Part} */ (part), id, field: control.dataset.field ?? "", why: inWords(control) };
}

/** @param {HTMLInputElement} control */
function inWords({ validity, min, max, type, validationMessage }) {
  if (validity.rangeUnderflow) return `it must be ${min} or more`;
  if (validity.rangeOverflow) return `it must be ${max} or less`;
  if (validity.stepMismatch) return "it must be a whole number";
  if (type === "number") return "it must be a number";
  return validity.valueMissing ? "fill this in" : validationMessage;
}

/**
 * The control of a fault's field, or else the first in the nearest thing that holds that field.
 * @param {HTMLElement} forms
 * @param {Fault} fault
 */
export function controlOf(forms, { id, field }) {
  const card = forms.querySelector(`[data-id="${id}"]`);
  const controls = /** @type {HTMLElement[]} */ ([...(card?.querySelectorAll("[data-field]") ?? [])]);
  for (const path = field.split("."); path.length; path.pop()) {
    const found = controls.find(({ dataset }) => `${dataset.field}.`.startsWith(`${path.join(".")}.`));
    if (found) return found;
  }
  return controls.at(0);
}

/**
 * Marks these faults, and no others. What is wrong stands beneath each one's row of fields.
 * @param {HTMLElement} forms
 * @param {Fault[]} faults
 */
export function markFaults(forms, faults) {
  for (const note of forms.querySelectorAll(".field-fault")) note.remove();
  for (const control of forms.querySelectorAll("[aria-invalid]")) {
    for (const name of ["aria-invalid", "aria-describedby"]) control.removeAttribute(name);
  }
  for (const [index, fault] of faults.entries()) {
    const control = controlOf(forms, fault);
    if (!control || control.hasAttribute("aria-invalid")) continue;
    const note = h("p", { class: "field-fault", id: `fault-${index}` }, sentence(fault.why));
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", note.id);
    control.closest("details")?.setAttribute("open", "");
    (control.closest(".fields, .coordinates, .row") ?? control.closest(".field") ?? control).after(note);
  }
}
