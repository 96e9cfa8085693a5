// @ts-check
// Whether a page's edits are saved, and the choice that each refused one waits for.
/** @import { EditStore, KeptEdit } from "./edit_store.js" */
import { canEdit } from "./api.js";
import { button, h, redraw } from "./dom.js";
import { sentence } from "./format.js";
import { notice } from "./states.js";

/** The second click of a double one would fall on the next notice. */
const once = (/** @type {() => void} */ act) => (/** @type {MouseEvent} */ event) => event.detail < 2 && act();

/** @template {{ id: string }} Edit */
export class SaveState {
  chip = h("span", { role: "status" });
  notices = h("div", { class: "stack notices" });

  /** @param {EditStore<Edit>} store */
  constructor(store) {
    this.store = store;
  }

  show() {
    const { store } = this;
    const { unsent, refused, trouble } = store;
    let [tone, text] = unsent.length ? ["", "Saving…"] : ["good", "Saved"];
    if (unsent.length && trouble) [tone, text] = ["bad", "Not saved yet"];
    if (refused.length) [tone, text] = ["bad", "Not saved"];
    redraw(this.chip, text, () => canEdit() && h("span", { class: `chip dot ${tone}` }, text));

    const kept = unsent.length ? " Your edits are kept in this browser, and are sent again." : "";
    const message = trouble && `${sentence(trouble.message)}${kept}`;
    const conflicts = refused.map((one) => store.conflict(one));
    redraw(this.notices, [message, refused, conflicts], () => [
      message && notice("bad", message),
      refused.map((one, index) => this.#refusal(one, conflicts[index])),
    ]);
  }

  /**
   * @param {KeptEdit<Edit>} kept
   * @param {string | null} conflict
   */
  #refusal(kept, conflict) {
    const insist = once(() => this.store.insist(kept));
    const drop = once(() => this.store.drop(kept));
    const choices =
      conflict === null ? [button("Dismiss", drop)] : [button("Keep mine", insist), button("Keep theirs", drop)];
    const text = `You ${kept.text}, which was not saved: ${kept.refusal}. ${conflict ?? ""}`;
    return notice("bad", text, h("div", { class: "row" }, choices));
  }
}
