// The list of recordings, and bringing a new one.
import { get, isUnderWay, send, upload } from "../lib/api.js";
import { button, fill, h, icon, link, select } from "../lib/dom.js";
import { keptEdits } from "../lib/edit_store.js";
import { clock, count, duration, sentence } from "../lib/format.js";
import { ask, empty, notice, progressBar } from "../lib/states.js";
import { labelsUrl } from "./labels.js";

const KINDS = { upload: "Uploaded", source: "A source's file", shift: "Recorded" };

export async function showRecordings(root, { source, changed }, signal) {
  const list = h("div", { class: "card" });
  async function load(most) {
    const found = await get("/api/takes", { source, most }, signal);
    const filter = (source) => (location.hash = link("review", { source }));
    fill(list,
      h("header", {}, h("h2", {}, "Recordings"), found.sources.length > 1 && select(
        [["", "All stations"], ...found.sources.map((name) => [name, name])], source ?? "", filter,
        { "aria-label": "Station", class: "end" })),
      found.takes.length
        ? h("ul", { class: "list" }, found.takes.map((take) => row(take, async () => (await load(most), changed()))))
        : empty("There are no recordings yet", found.records
          ? "Bring a video of the work. The pipeline's own recordings appear here once it has run."
          : "Bring a video of the work, or turn recording on under Set-up."),
      found.more > 0 && h("footer", {}, button(`Show more (${found.more})`, () => load(found.takes.length + 100))));
    return found;
  }
  const found = await load();
  const advice = "Film from a fixed place. Actions need the whole person in view, and items only the hands.";
  const arrived = (ids, tried) => (tried === 1 && ids.length ? (location.hash = link("review/take", { id: ids[0] })) : load());
  fill(root, dropZone(found, advice, arrived, signal), list);
}

export const factsOf = (take) =>
  [`${KINDS[take.kind]} ${clock(take.started)}`, take.seconds != null && duration(take.seconds), take.simulated && "simulated"]
    .filter(Boolean).join(" · ");

function row(take, reload) {
  async function remove() {
    const lost = take.checked ? `The ${duration(take.checked)} that were checked in it go too.` : "This cannot be undone.";
    if (!(await ask(`Delete ${take.title}?`, lost, "Delete", "danger"))) return;
    await send("DELETE", `/api/takes/${take.id}`);
    await reload();
  }
  const unsaved = keptEdits(labelsUrl(take.id)).length;
  return h("li", {},
    h("a", { href: link("review/take", { id: take.id }) },
      h("b", {}, take.title), h("small", {}, factsOf(take))),
    isUnderWay(take.job) && h("span", { class: "chip warn" }, "Being read"),
    take.job?.state === "failed" && h("span", { class: "chip bad" }, "Cannot be read"),
    unsaved > 0 && h("span", { class: "chip bad" }, `${count(unsaved, "edit")} not saved`),
    take.checked > 0 && h("span", { class: "chip good" }, icon("check"), `${duration(take.checked)} checked`),
    take.kind === "upload" &&
      button(icon("trash"), remove, { class: "quiet square edits", "aria-label": `Delete ${take.title}` }));
}

/** `arrived` gets the ids of the takes that were uploaded, and the count of the files that were tried. */
export function dropZone({ suffixes, largest }, advice, arrived, signal) {
  const state = h("div", { class: "stack" });
  const picker = h("input", {
    type: "file", multiple: true, class: "unseen", accept: ["video/*", ...suffixes].join(),
    onchange: () => bring([...picker.files]),
  });
  async function bringOne(file) {
    if (file.size > largest) throw new Error(`it is over the limit of ${largest / 1e6} MB, so cut it shorter`);
    const stop = new AbortController(), bar = progressBar(() => stop.abort());
    fill(state, bar);
    bar.show({ text: `Uploading ${file.name}` });
    const { id } = await upload(file, (progress) => bar.show({ text: `Uploading ${file.name}`, progress }), stop.signal);
    await send("POST", `/api/takes/${id}/prepare`);
    return id;
  }
  async function bring(files) {
    const faults = [], brought = [];
    for (const file of files) {
      await bringOne(file).then((id) => brought.push(id), (error) => {
        if (error.name === "AbortError") return;
        const text = error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`;
        faults.push(notice("bad", sentence(text)));
      });
    }
    picker.value = "";
    fill(state, faults);
    if (!signal.aborted) await arrived(brought, files.length);
  }
  const over = (is) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", is);
    if (event.type === "drop") bring([...event.dataTransfer.files]);
  };
  const zone = h("label", { class: "drop", ondragover: over(true), ondragleave: over(false), ondrop: over(false) },
    picker, icon("upload"),
    h("span", {}, h("b", {}, "Bring a video"),
      h("small", {}, `Drop it here, or click to choose. ${advice}`)));
  return h("div", { class: "stack edits" }, zone, state);
}
