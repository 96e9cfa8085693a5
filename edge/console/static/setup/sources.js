// The forms of the sources, and of what is recorded.
import { button, field, h, icon, select } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { ask } from "../lib/states.js";
import { SECTIONS } from "./contents.js";
import { addButton, card, explain, nameInput } from "./forms.js";
import { describeSource, inputFields, loadUploads, RECORDING } from "./source_input.js";

export function sourceForms(draft) {
  const [record] = draft.contents.record;
  const modes = Object.entries(RECORDING).filter(([mode]) => mode !== "unblurred" || mode === draft.setup.record);
  return [
    draft.contents.sources.map((source) => sourceCard(draft, source)),
    h("div", { class: "row" }, addButton("Add a source", () => addSource(draft))),
    card("record", record,
      field("The pipeline records", select(modes, record.mode, (mode) => draft.set(record, "mode", mode), { "data-field": "mode" })),
      h("p", { class: "muted" }, "An alert or a cycle can be opened under Review only if it was recorded. Tell the people who are watched.")),
    explain("A change on this tab needs a restart of the pipeline. A console that runs the pipeline does that when you save."),
  ];
}

function sourceCard(draft, source) {
  async function remove() {
    const uses = draft.entriesOf(source.key).length > 0;
    if (uses && !(await ask(`Remove ${source.name}?`, "Its zones, bins, procedures and rules go too, once you save.", "Remove", "danger"))) return;
    draft.remove("sources", source);
  }
  const summary = h("span", {}, describeSource(source)), fields = h("div", { class: "stack" });
  function changed() {
    summary.textContent = describeSource(source);
    draft.changed(false);
  }
  const showFields = () => fields.hasChildNodes() || fields.append(...inputFields(source, changed));
  const isNew = source.place === undefined, isOpen = isNew || Boolean(source.input);
  if (isOpen) showFields();
  const isRecording = source.kind === "recording"; // whose sources have the names that they had
  return card("sources", source,
    h("div", { class: "row" }, h("span", { class: "kind" }, "source"),
      nameInput(draft, "sources", source, { readonly: isRecording }),
      isNew && h("span", { class: "chip warn" }, "New"),
      !source.station && button(icon("trash"), remove, { class: "quiet square edits", "aria-label": `Remove ${source.name}` })),
    h("small", {}, summary, source.station && ` · Part of the station ${source.station}`),
    !isRecording && h("details", { class: "edits", open: isOpen }, h("summary", { onclick: showFields }, "Change"), fields));
}

async function addSource(draft) {
  await loadUploads();
  const source = { input: { kind: "camera" } };
  const name = h("input", { required: true, maxlength: 128, autocomplete: "off", pattern: "[^\\/]+", placeholder: "bench-1" });
  const shared = SECTIONS.flatMap((part) => draft.contents[part]).filter((entry) => !entry.source).length;
  const content = [
    field("Name", name), inputFields(source, () => {}),
    shared > 0 && explain(`It will also have the ${count(shared, "entry that is", "entries that are")} at every station.`),
  ];
  if (await ask("Add a source", content, "Add")) draft.addSource(name.value.trim(), source.input);
}
