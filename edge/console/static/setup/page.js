// Set-up: zones, bins, procedures, rules and sources.
import { canEdit, get, pause, send } from "../lib/api.js";
import { button, fill, h, redraw, segmented, select } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { ask, failure, notice, toast, toastOutcome } from "../lib/states.js";
import { Board } from "./board.js";
import { conflictCard } from "./conflicts.js";
import { signature } from "./contents.js";
import { Draft } from "./draft.js";
import { browserFault, controlOf, markFaults, ownFaults } from "./faults.js";
import { refill } from "./forms.js";
import { livenessChip, livenessNotice } from "./liveness.js";
import { placeForms } from "./places.js";
import { procedureForms } from "./procedures.js";
import { ruleForms } from "./rules.js";
import { sourceForms } from "./sources.js";
import { loadDraft, storeDraft } from "./storage.js";
import { Sync } from "./sync.js";
import { trialCard } from "./trial.js";

const TABS = [["places", "Zones and bins"], ["procedures", "Procedures"], ["rules", "Alerts"], ["sources", "Sources"]];
const FORMS = { places: placeForms, procedures: procedureForms, rules: ruleForms, sources: sourceForms };
const TAB_OF = { zones: "places", bins: "places", procedures: "procedures", rules: "rules", sources: "sources", record: "sources" };
const NO_ANSWER = [0, 503]; // from the console or the pipeline, after which the file may have been saved
const LOOK_EVERY = 1500; // ms

let sync = null, tab = "places", isKept = true; // which outlast a visit to another page
addEventListener("beforeunload", (event) => isKept || event.preventDefault());

export async function showSetup(root, query, signal) {
  try {
    if (!sync) {
      const setup = await get("/api/setup", null, signal);
      sync = new Sync((canEdit() && loadDraft(setup)) || new Draft(setup));
    }
  } catch (error) {
    if (error.status !== 422) throw error;
    const again = () => dispatchEvent(new Event("hashchange"));
    const mend = () => restore(true, () => send("POST", "/api/setup/restore")).then(again);
    return fill(root, failure(error, again, button("Restore the last version", mend, { class: "edits" })));
  }
  if (!sync.isSaving) await sync.look();
  signal.throwIfAborted();
  if (Object.hasOwn(FORMS, query.tab)) {
    tab = query.tab;
    history.replaceState(null, "", "#/setup");
  }
  await new SetupPage(root, signal).follow();
}

/** `post` is told whether an edit by hand may be set aside. */
async function restore(isBroken, post) {
  const asking = (text) => ask("Restore the last version?", text, "Restore");
  const copied = "The file as it is now will be kept beside it, under another name.";
  if (!(await asking(isBroken ? `The config goes back to the last version that could be loaded. ${copied}`
    : "The last save made in the console is undone. What has been edited by hand since then stays."))) return;
  const outcome = await post(false).catch(async (error) => {
    if (error.status !== 412) throw error;
    return await asking(`${sentence(error.message)} ${copied}`) && post(true);
  });
  if (outcome) toastOutcome(outcome.set_aside ? `Restored. The edited file is kept as ${outcome.set_aside}.` : "Restored.", outcome);
}

class SetupPage {
  #refusal = null; // its `text` and any `fault`, which show while what it is `about` is as it was `then`
  #shown = null; // what the board was last made for

  constructor(root, signal) {
    const { draft } = sync;
    Object.assign(this, { draft, signal, board: new Board(draft, signal) });
    [this.chooser, this.notices, this.trial] = [h("div"), h("div"), h("div")];
    this.message = h("div", { class: "refusal" });
    this.tabs = segmented("Part of the config", TABS, tab, (chosen) => draft.changed(true, chosen));
    this.conflicts = h("div", { class: "stack conflicts" });
    this.actions = h("div", { class: "row end" });
    this.forms = h("fieldset", { class: "stack", disabled: !canEdit() });
    fill(root,
      h("div", { class: "heading sticky" }, h("h1", {}, "Set-up"), this.chooser, this.actions, this.message),
      this.notices, this.conflicts,
      h("div", { class: "drawing-board" }, this.board.element, h("aside", { class: "stack" }, this.tabs, this.forms), this.trial));
    draft.changed = (anew, show) => {
      tab = show || tab;
      if (canEdit()) isKept = storeDraft(draft);
      if (!signal.aborted) this.#draw(anew);
    };
    draft.changed(true);
  }

  /** Takes in what others save or write by hand, for as long as the page is shown. */
  async follow() {
    for (;;) {
      await pause(LOOK_EVERY, this.signal);
      if (document.hidden) continue;
      if ((await sync.look()) && this.draft.isChanged) toast("The config has been changed elsewhere. Your changes are kept.", "warn");
      this.#drawState();
    }
  }

  #draw(anew) {
    const { draft, board } = this, { stations, setup } = draft;
    if (stations.length && !stations.includes(draft.station)) [draft.station] = stations;
    const shown = signature([draft.station, setup.sources, setup.cameras]);
    if (shown !== this.#shown) {
      this.#shown = shown;
      board.reset();
      fill(this.trial, trialCard(draft, board, this.signal, (post) => this.#submit("Nothing was tried.", () => sync.submit(post))));
    }
    const names = stations.map((key) => [key, draft.nameOf("sources", key)]);
    redraw(this.chooser, names, () => (names.length > 1
      ? select(names, draft.station, (key) => ((draft.station = key), draft.changed(true)), { "aria-label": "Station" })
      : h("p", { class: "muted" }, names[0]?.[1])));
    if (names.length > 1) this.chooser.firstChild.value = draft.station;
    TABS.forEach(([name], index) => this.tabs.children[index].setAttribute("aria-pressed", name === tab));
    if (anew) refill(this.forms, FORMS[tab](draft, board, this.signal));
    fill(this.conflicts, draft.openConflicts.map((conflict) => conflictCard(draft, conflict)));
    if (this.#refusal && this.#refusal.about() !== this.#refusal.then) this.#refusal = null;
    markFaults(this.forms, [...ownFaults(draft), this.#refusal?.fault].filter(Boolean));
    board.draw();
    this.#drawState();
  }

  #drawState() {
    const { draft } = this, { state, isSaving } = sync, { isChanged, setup } = draft, refusal = this.#refusal;
    const actions = { apply: () => this.#apply(), restore: () => this.#restore() };
    redraw(this.actions, [isChanged, isSaving, isChanged || state, setup.has_previous], () => (isChanged || isSaving
      ? [h("span", { class: "chip dot warn" }, "Not saved"),
        button("Discard", () => ((this.#refusal = null), draft.discard()), { disabled: isSaving }),
        button(isSaving ? "Saving…" : "Save", () => this.#save(), { class: "primary", disabled: isSaving })]
      : [livenessChip(state), setup.has_previous && !state?.error && button("Restore the last version", actions.restore, { class: "quiet edits" })]));
    redraw(this.notices, [state?.error, state?.pipeline], () => livenessNotice(state, actions));
    redraw(this.message, refusal, () => refusal &&
      notice("bad", refusal.text, refusal.fault?.id && button("Show", () => this.#goTo(refusal.fault), { class: "quiet" })));
  }

  async #save() {
    const outcome = await this.#submit("Nothing was saved.", () => sync.save());
    if (!outcome) return;
    await sync.look();
    this.#drawState();
    toastOutcome("Saved.", outcome);
  }

  async #apply() {
    const outcome = await this.#attempt("Nothing was applied.", () => sync.post("apply"));
    if (outcome) toastOutcome("Applied.", outcome);
  }

  async #restore() {
    await sync.look();
    await restore(Boolean(sync.state?.error), (setAside) => sync.post("restore", { set_aside: setAside }));
    this.#drawState();
  }

  /** A number that cannot be read is in no draft, so the form itself is checked first. */
  async #submit(lead, request) {
    const fault = browserFault(this.forms);
    return fault ? this.#refuse(lead, { fault, message: fault.why }) : this.#attempt(lead, request);
  }

  /** Resolves to nothing if the request is refused, and shows why. */
  async #attempt(lead, request) {
    this.#refusal = null;
    const answer = request();
    this.#draw(false);
    try {
      return await answer;
    } catch (error) {
      return this.#refuse(NO_ANSWER.includes(error.status) ? "" : lead, error);
    } finally {
      this.#drawState();
    }
  }

  #refuse(lead, { message, fault, isConflict }) {
    const text = `${lead} ${sentence(message)}`.trim();
    if (this.signal.aborted) return toast(`Set-up: ${text}`, "bad");
    const { draft } = this, about = () => (fault ? signature(draft.find(fault.part, fault.id) ?? draft.contents[fault.part])
      : isConflict ? draft.openConflicts.length > 0 : draft.isChanged);
    this.#refusal = { text: fault?.id ? `${lead} See the marked field.` : text, fault, about, then: about() };
    if (fault) this.#goTo(fault);
    if (isConflict) scrollTo(0, 0);
  }

  #goTo(fault) {
    const { draft } = this, entry = draft.find(fault.part, fault.id);
    draft.station = entry?.source ?? draft.station;
    draft.changed(!controlOf(this.forms, fault), TAB_OF[fault.part]);
    const control = controlOf(this.forms, fault) ?? this.tabs;
    control.dispatchEvent(new FocusEvent("focusin", { bubbles: true })); // which opens the card of a zone or a bin
    control.focus({ preventScroll: true });
    control.scrollIntoView({ block: "center" });
  }
}
