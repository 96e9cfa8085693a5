// @ts-check
// One study: its figures, its steps, two cycles side by side, and its files.
import { canEdit, get, isUnderWay } from "../lib/api.js";
import { button, field, fill, h, icon, redraw } from "../lib/dom.js";
import { abandonEdits } from "../lib/edit_store.js";
import { SaveState } from "../lib/save_state.js";
import { empty, notice, progressBar } from "../lib/states.js";
import { SideBySide } from "./compare.js";
import { BoundField, nameControl, secondsControl } from "./controls.js";
import { CycleTable, caveats, headlines } from "./figures.js";
import { StudyFiles } from "./files.js";
import { CycleMarker, searchAgain } from "./mark.js";
import { StepEditor } from "./steps.js";
import { StudyStore } from "./store.js";
import { putToUse, useChips } from "./use.js";

/**
 * @param {HTMLElement} root
 * @param {{ id: string }} query
 * @param {AbortSignal} signal
 */
export async function showStudy(root, { id }, signal) {
  const url = `/api/studies/${encodeURIComponent(id)}`;
  const study = await get(url, null, signal).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!study) return showDeleted(root, abandonEdits(url));
  const store = new StudyStore(study, signal);
  const page = new StudyPage(root, store, signal);
  store.changed = () => signal.aborted || page.show();
  page.show();
}

/**
 * @param {HTMLElement} root
 * @param {string} lost the edits that went with it
 */
function showDeleted(root, lost) {
  fill(root, empty("This study has been deleted", lost, h("a", { class: "button", href: "#/study" }, "All studies")));
}

class StudyPage {
  #isMarking = false;
  #outcome = h("div");
  #headlines = h("div", { class: "headlines timed" });
  #timing = h("div", { class: "timing row" });
  #caveats = h("div", { class: "stack" });
  #uses = h("div", { class: "row" });

  /**
   * @param {HTMLElement} root
   * @param {StudyStore} store
   * @param {AbortSignal} signal
   */
  constructor(root, store, signal) {
    this.root = root;
    this.store = store;
    this.saveState = new SaveState(store);
    this.name = new BoundField(
      store,
      null,
      "name",
      nameControl({ class: "title", "aria-label": "Name of the study" }),
      signal,
    );
    this.takt = new BoundField(store, null, "takt", secondsControl({ placeholder: "None" }), signal);
    this.undo = button(icon("undo"), () => store.undo(), { class: "quiet square edits", "aria-label": "Undo" });
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      if (!store.unsent.length) return;
      event.preventDefault();
      store.flush().then(() => open(this.report.href));
    };
    const link = { class: "button", href: `${store.url}/report`, target: "_blank", onclick };
    this.report = h("a", link, icon("report"), "Open the report");
    this.use = button("Put it to use", () => putToUse(store), { class: "primary edits" });
    this.again = button("Search again", () => searchAgain(store, null), { class: "quiet" });
    const tools = h(
      "div",
      { class: "row end edits" },
      this.again,
      button("Mark a cycle", () => this.#mark(true)),
    );
    this.progress = progressBar(canEdit() && (() => store.post("cancel")));
    this.searching = h(
      "div",
      { class: "card preparing stack" },
      h("h2", {}, "Finding the cycle"),
      this.progress,
      h("p", { class: "muted" }, "A recording is read only once. You can leave this page, and come back later."),
    );
    this.marker = new CycleMarker(store, () => this.#mark(false), signal);
    this.steps = new StepEditor(store, tools, signal);
    this.sideBySide = new SideBySide(store, signal);
    this.cycles = new CycleTable(store, (cycle) => this.sideBySide.playBeside(cycle));
    this.files = new StudyFiles(store);
    this.result = h(
      "div",
      { class: "stack" },
      h(
        "section",
        { class: "card", "aria-label": "Figures" },
        h(
          "div",
          { class: "body row" },
          this.#headlines,
          h("div", { class: "end takt" }, field("Takt (s)", this.takt.element)),
        ),
        h("footer", { class: "row" }, this.#timing, this.#uses),
      ),
      this.#caveats,
      this.steps.element,
      this.sideBySide.element,
      this.cycles.element,
      this.files.element,
    );
    const back = h("a", { class: "button quiet square", href: "#/study", "aria-label": "All studies" }, icon("back"));
    const heading = h(
      "div",
      { class: "heading" },
      back,
      h("h1", {}, this.name.element),
      h("div", { class: "row end" }, this.saveState.chip, this.undo, this.report, this.use),
    );
    fill(
      root,
      h("div", { class: "heading sticky with-notices" }, heading, this.saveState.notices),
      this.searching,
      this.#outcome,
      this.marker.element,
      this.result,
    );
  }

  show() {
    const { store } = this;
    const { study, figures } = store;
    if (store.lost !== null) return showDeleted(this.root, store.lost);
    const hasSteps = study.steps.length > 0;
    this.#showHeading();
    this.searching.hidden = !study.pending;
    if (study.pending && study.job) this.progress.show(study.job);
    this.#showOutcome();
    this.marker.show(canEdit() && study.is_read && !study.pending && (this.#isMarking || !hasSteps));
    this.result.hidden = !hasSteps || Boolean(study.pending);
    if (!hasSteps) return;
    this.root.classList.toggle("stale", !store.areFiguresCurrent);
    this.again.hidden = !study.marked;
    this.takt.show(study);
    redraw(this.#headlines, figures?.revision ?? null, () => figures && headlines(figures));
    redraw(this.#caveats, figures?.revision ?? null, () => figures && caveats(study, figures));
    redraw(this.#uses, study.uses, () => useChips(study));
    this.#showTiming();
    for (const part of [this.steps, this.sideBySide, this.cycles, this.files]) part.show();
  }

  /** @param {boolean} isMarking */
  #mark(isMarking) {
    this.#isMarking = isMarking;
    this.show();
    scrollTo(0, 0);
  }

  #showHeading() {
    const { study, canUndo } = this.store;
    this.saveState.show();
    this.name.show(study);
    this.undo.disabled = !canUndo;
    this.report.hidden = this.use.hidden = !study.steps.length || Boolean(study.pending);
  }

  /** What the last search came to, unless that is simply the steps. */
  #showOutcome() {
    const { store } = this;
    const { pending, fault, steps, searches, is_read: isRead } = store.saved;
    redraw(this.#outcome, [pending, fault, steps.length > 0, searches, isRead], () => {
      if (pending) return null;
      if (fault && steps.length) return notice("warn", `The steps are as they were, since ${fault}.`);
      if (fault) {
        const retry = button("Search again", () => searchAgain(store, null), { class: "edits" });
        return notice("bad", `No cycle was found, since ${fault}.`, retry);
      }
      const cure = "The search found no cycle. If there is one, mark it, and the study times every other like it.";
      return !steps.length && h("div", { class: "card" }, empty("Nothing repeats", cure));
    });
  }

  #showTiming() {
    const { store } = this;
    const { job, recordings, marked } = store.saved;
    const isBusy = store.unsent.length > 0 || isUnderWay(job) || (!job && !store.areFiguresCurrent);
    redraw(this.#timing, [isBusy, !isBusy && job, marked], () => {
      if (isBusy) {
        const cancel = button("Cancel", () => store.post("cancel"), { class: "quiet edits" });
        return [h("div", { class: "spinner" }), h("span", { role: "status" }, "Timing the cycles…"), cancel];
      }
      if (!job) {
        const titles = recordings.map(({ title }) => title).join(", ");
        return h("span", { class: "muted" }, `Up to date. From ${titles}${marked ? ", by a marked cycle" : ""}.`);
      }
      const why = job.error ?? "the timing was cancelled";
      return [
        h("span", { class: "fault", role: "alert" }, `The figures are out of date, since ${why}.`),
        button("Time it again", () => store.post("retime"), { class: "edits" }),
      ];
    });
  }
}
