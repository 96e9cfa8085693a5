// The forms of procedures: their steps, and the order of those.
import { button, field, h, icon, own, select } from "../lib/dom.js";
import { CHANGES } from "../lib/items.js";
import { actionOptions, addButton, entryCard, explain, numberField, placeOptions, tickField } from "./forms.js";

/** With a bin in the picture, only arms may be in view, and those have no action. */
function newStep(draft) {
  const bin = draft.here("bins").find(({ picture }) => picture);
  return bin ? { bin: bin.key } : { action: draft.setup.actions[0] };
}

export function procedureForms(draft) {
  const procedures = draft.here("procedures");
  return [
    !procedures.length && explain(
      "A procedure lists the steps of a piece of work. Each pass through it is timed, and a step that is skipped or slow raises an alert."),
    procedures.map((procedure) => entryCard(draft, "procedures", procedure, (procedure.steps ? stepForms : studiedSteps)(draft, procedure),
      h("div", { class: "fields" }, numberField(draft, procedure, "takt", "Takt (s)", { min: 0.1, placeholder: "None" })))),
    h("div", { class: "row" }, addButton("Add a procedure", () => draft.add("procedures", "procedure", { steps: [newStep(draft)] }))),
  ];
}

/** The steps of a study's template, which are changed where the study was made. */
function studiedSteps(draft, { study, template }) {
  const names = study ? own(draft.setup.studied_steps, study) : template.steps.map(({ name }) => name);
  return [
    h("ol", { class: "studied-steps" }, names.map((name) => h("li", {}, name))),
    h("p", { class: "muted" }, "These steps come from a ", h("a", { href: "#/study" }, "study"), study && [", and are kept in ", h("code", {}, study)], "."),
  ];
}

/** The form lists every step alike, and one that is `joined` shares its place with the one above. */
const toRows = (steps) => steps.flatMap((entry, stage) => (entry.any_order ?? [entry]).map((step, index) =>
  ({ step, joined: index > 0, optional: entry.optional, path: `steps.${stage}${entry.any_order ? `.any_order.${index}` : ""}` })));

function toSteps(rows) {
  const groups = [];
  for (const { step, joined } of rows) {
    if (joined && groups.length) groups.at(-1).push(step);
    else groups.push([step]);
  }
  return groups.map((group) => (group.length > 1 ? { any_order: group } : group[0]));
}

function stepForms(draft, procedure) {
  const rows = toRows(procedure.steps);
  function rearrange(change, focus) {
    for (const row of rows) if (row.optional) row.step.optional = true;
    change();
    procedure.steps = toSteps(rows);
    const cards = () => [...document.querySelectorAll(".entry.procedure")];
    draft.changed(true);
    if (focus) cards()[draft.here("procedures").indexOf(procedure)].querySelector(focus)?.focus();
  }
  function form(row, index) {
    const { step, path } = row, bins = placeOptions(draft, "bins", step.bin);
    const tool = (name, label, change, disabled, to = index) =>
      button(icon(name), () => rearrange(change, `li:nth-child(${to + 1}) [aria-label="${label}"]`),
        { class: "quiet square edits", "aria-label": label, disabled });
    const swap = (other) => () => {
      [row.step, rows[other].step] = [rows[other].step, row.step];
    };
    const choice = (key, label, options) => field(label,
      select(options, step[key] ?? "", (value) => rearrange(() => draft.set(step, key, value), `li:nth-child(${index + 1}) .${key}-choice`),
        { class: `${key}-choice`, "data-field": `${path}.${key}` }));
    return h("li", { class: row.joined ? "joined" : "", style: { "--action": own(draft.setup.colours, step.action) ?? "var(--bin)" } },
      h("div", { class: "fields" },
        choice("action", "Action", [["", "Any"], ...actionOptions(draft.setup)]),
        bins.length > 0 && choice("bin", "Hand in bin", [["", "Anywhere"], ...bins]),
        (draft.seesItems || step.item) && choice("item", "A thing must be", [["", "Not checked"], ...Object.entries(CHANGES)]),
        field("Called", h("input", { value: step.name, maxlength: 128, "data-field": `${path}.name`,
          placeholder: step.bin ? draft.nameOf("bins", step.bin) : step.action ?? step.item,
          oninput: ({ target }) => draft.set(step, "name", target.value.trim()) })),
        numberField(draft, step, "max", "Alert after (s)", { min: 0.1, placeholder: "Never", "data-field": `${path}.max` })),
      h("div", { class: "row" },
        tickField("Optional", Boolean(step.optional || row.optional), (on) => rearrange(() => draft.set(step, "optional", on))),
        index > 0 && tickField("Any order with the above", row.joined, (on) => rearrange(() => (row.joined = on))),
        h("div", { class: "row end tight" },
          tool("up", "Move up", swap(index - 1), index === 0, index - 1),
          tool("down", "Move down", swap(index + 1), index === rows.length - 1, index + 1),
          tool("close", "Remove the step", () => rows.splice(index, 1), rows.length === 1))));
  }
  const add = () => rearrange(() => rows.push({ step: newStep(draft) }), "li:last-child select");
  return [h("ol", { class: "steps" }, rows.map(form)), h("div", { class: "row" }, addButton("Add a step", add))];
}
