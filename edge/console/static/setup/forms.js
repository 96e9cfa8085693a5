// The controls that Set-up's forms share. Each changes one key of an entry in the draft.
import { button, field, fill, h, icon, select } from "../lib/dom.js";
import { nameIn } from "./contents.js";
import { controlOf, kindOf } from "./faults.js";
import { afterRenaming, isShared, removeShared, setShared } from "./sharing.js";

export const pairs = (names) => [...new Set(names)].map((name) => [name, name]);

/** The zones or the bins at the station that is shown, and the `chosen` one if it is not among them. */
export function placeOptions(draft, section, chosen) {
  const options = new Map(draft.here(section).map(({ key, name }) => [key, name]));
  if (chosen && !options.has(chosen)) {
    const elsewhere = draft.contents[section].find(({ key }) => key === chosen);
    options.set(chosen, elsewhere ? `${elsewhere.name} (at another station)` : `${nameIn(chosen)} (removed)`);
  }
  return [...options];
}

export const numberField = (draft, entry, key, label, attributes = {}) => field(label, h("input", {
  type: "number", step: "any", value: entry[key], "data-field": key, ...attributes,
  oninput: ({ target }) => draft.set(entry, key, target.value === "" ? null : Number(target.value)),
}));

export const choiceField = (draft, entry, key, label, options) =>
  field(label, select(options, entry[key] ?? "", (value) => draft.set(entry, key, value), { "data-field": key }));

export const tickField = (label, checked, changed) => h("label", { class: "tick" },
  h("input", { type: "checkbox", checked, onchange: ({ target }) => changed(target.checked) }), label);

/** The model's actions, and a pattern such as pick_* for each family of them. */
export function actionOptions({ actions }) {
  const families = actions.filter((action) => action.includes("_")).map((action) => action.split("_")[0]);
  const shared = new Set(families.filter((family, index) => families.indexOf(family) < index));
  return [...pairs(actions), ...[...shared].map((family) => [`${family}_*`, `any ${family}`])];
}

/** A fault finds its control by the card's id and the control's `data-field`. */
export const card = (part, entry, ...content) => h("div", {
  class: `card entry ${kindOf(part)}`, role: "group", "aria-label": `${kindOf(part)} ${entry.name}`, "data-part": part, "data-id": entry.id,
}, content);

export const nameInput = (draft, part, entry, attributes) => h("input", {
  value: entry.name, maxlength: 128, "aria-label": `Name of the ${kindOf(part)}`, "data-field": "name", ...attributes,
  oninput: ({ target }) => {
    entry.name = target.value.trim();
    draft.changed(false);
  },
  onchange: () => afterRenaming(draft),
});

/** The card of a zone, a bin, a procedure or a rule, with its name and a button to remove it. */
export function entryCard(draft, section, entry, ...content) {
  const kind = kindOf(section), isPlace = section === "zones" || section === "bins", shared = isShared(draft, entry);
  const remove = () => (shared ? removeShared(draft, section, entry) : draft.remove(section, entry));
  const everywhere = (isPlace ? shared : draft.stations.length > 1) &&
    tickField("At every station", shared, (all) => setShared(draft, section, entry, all));
  const element = card(section, entry,
    h("div", { class: "row" }, h("span", { class: "kind" }, kind),
      nameInput(draft, section, entry),
      shared && h("span", { class: "chip info" }, "Shared"),
      button(icon("trash"), remove, { class: "quiet square edits", "aria-label": `Remove the ${kind}` })),
    content, everywhere);
  if (isPlace) {
    element.classList.toggle("selected", entry === draft.selected);
    element.addEventListener("focusin", () => {
      document.querySelector(".entry.selected")?.classList.remove("selected");
      element.classList.add("selected");
      draft.selected = entry;
      draft.changed(false);
    });
  }
  return element;
}

/** Makes the forms anew. Whoever is typing in one goes on where they were. */
export function refill(forms, content) {
  const old = document.activeElement, id = old.closest("[data-id]")?.dataset.id;
  const { value, selectionStart, selectionEnd, dataset: { field: typedIn } } = old;
  fill(forms, content);
  const control = id && typedIn && controlOf(forms, { id, field: typedIn });
  if (!control || control.dataset.field !== typedIn || control.closest(":is(.zone, .bin):not(.selected)")) return;
  control.focus({ preventScroll: true });
  if (!(control instanceof HTMLInputElement) || control.value !== value.trim()) return;
  control.value = ""; // so that the caret of a number, which cannot be set, goes to its end
  control.value = value;
  if (selectionStart !== null) control.setSelectionRange(selectionStart, selectionEnd);
}

export const addButton = (label, add) => button([icon("plus"), label], add, { class: "edits" });

export const explain = (text) => h("p", { class: "explain muted" }, text);
