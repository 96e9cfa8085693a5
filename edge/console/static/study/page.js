// @ts-check
// Study's first page: the studies that there are, and the recordings from which to make another.
/** @import { Study } from "./types.js" */
import { get, send } from "../lib/api.js";
import { button, field, fill, h, icon, link } from "../lib/dom.js";
import { newId } from "../lib/edit_store.js";
import { clock, count, sentence } from "../lib/format.js";
import { ask, empty } from "../lib/states.js";
import { dropZone, factsOf } from "../review/recordings.js";

/**
 * @param {HTMLElement} root
 * @param {object} _
 * @param {AbortSignal} signal
 */
export async function showStudies(root, _, signal) {
  const list = h("section", { class: "card", "aria-label": "Studies" });
  async function load() {
    /** @type {Study[]} */
    const studies = await get("/api/studies", null, signal);
    fill(
      list,
      h("header", {}, h("h2", {}, "Studies")),
      studies.length
        ? h(
            "ul",
            { class: "list" },
            studies.map((study) => studyRow(study, load)),
          )
        : empty("There are none yet", "A study needs no labels, only a recording of a job that is done several times."),
    );
  }
  const [form] = await Promise.all([newStudyForm(signal), load()]);
  fill(
    root,
    h(
      "div",
      { class: "heading" },
      h("h1", {}, "Study"),
      h("p", { class: "muted" }, "Finds the cycle that repeats in recorded work, and times it step by step."),
    ),
    h("div", { class: "study-columns" }, form, list),
  );
}

/**
 * @param {Study} study
 * @param {() => Promise<void>} reload
 */
function studyRow({ id, name, made, damage, recordings = [], steps = [], pending, fault, uses = [] }, reload) {
  async function remove() {
    const stays = uses.length ? " The procedure that is in use keeps its copy of the steps." : "";
    if (
      !(await ask(`Delete ${name}?`, `Its steps and figures go, and its recordings stay.${stays}`, "Delete", "danger"))
    )
      return;
    await send("DELETE", `/api/studies/${id}`);
    await reload();
  }
  const found = steps.length ? count(steps.length, "step") : fault ? "No cycle" : "Nothing repeats";
  const facts = damage
    ? [sentence(damage)]
    : [clock(made), count(recordings.length, "recording"), pending ? "Not finished" : found];
  return h(
    "li",
    {},
    h("a", { href: link("study/open", { id }) }, h("b", {}, name), h("small", {}, facts.join(" · "))),
    uses.length > 0 && h("span", { class: "chip good" }, "In use"),
    button(icon("trash"), remove, { class: "quiet square edits", "aria-label": `Delete ${name}` }),
  );
}

/** @param {AbortSignal} signal */
async function newStudyForm(signal) {
  /** @type {Set<string>} the ids of the takes, in the order in which they were chosen */
  const chosen = new Set();
  const list = h("div");
  const takt = h("input", { type: "number", step: "any", min: 0.1, max: 86400, placeholder: "None" });
  const start = h("button", { class: "primary end" }, "Start the study");
  let id = newId(); // the same while the choice is, so that a second try makes no second study
  function changed() {
    id = newId();
    start.disabled = !chosen.size;
  }
  /** @param {{ id: string, title: string }} take */
  function takeRow(take) {
    const onchange = () => {
      if (!chosen.delete(take.id)) chosen.add(take.id);
      changed();
    };
    return h(
      "li",
      {},
      h(
        "label",
        { class: "tick" },
        h("input", { type: "checkbox", checked: chosen.has(take.id), onchange }),
        h("span", {}, h("b", {}, take.title), h("small", {}, factsOf(take))),
      ),
    );
  }
  /** @param {number} [most] */
  async function load(most) {
    const found = await get("/api/takes", { most }, signal);
    const more = () => load(found.takes.length + 100);
    fill(
      list,
      h("ul", { class: "list short choices" }, found.takes.map(takeRow)),
      found.more > 0 && h("footer", {}, button(`Show more (${found.more})`, more)),
    );
    changed();
    return found;
  }
  /** @param {string[]} brought */
  async function choose(brought) {
    for (const take of brought) chosen.add(take);
    await load(list.querySelectorAll("li").length + brought.length || undefined);
  }
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const study = await send("POST", "/api/studies", { id, takes: [...chosen], takt: Number(takt.value) || null });
    location.hash = link("study/open", { id: study.id });
  }
  takt.addEventListener("input", changed);
  const advice = "Film from a fixed place, with the hands in view, for five cycles or more.";
  return h(
    "section",
    { class: "card edits", "aria-label": "A new study" },
    h(
      "header",
      {},
      h("h2", {}, "A new study"),
      h("span", { class: "muted" }, "Choose one or more recordings of the same job."),
    ),
    h("div", { class: "body" }, dropZone(await load(), advice, choose, signal)),
    list,
    h("form", { class: "body row new-study", onsubmit }, field("Takt (s), if there is one", takt), start),
  );
}
