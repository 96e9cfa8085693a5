// @ts-check
// Marking one cycle by hand, in place of the search.
/** @import { StudyStore } from "./store.js" */
import { button, field, fill, h, icon, redraw, select } from "../lib/dom.js";
import { position, round, sentence } from "../lib/format.js";
import { ask } from "../lib/states.js";
import { RecordingView } from "./view.js";

const NUDGES = [-1, -0.1, 0.1, 1]; // seconds

/**
 * Finds the cycle again, once the editor has agreed to lose the steps that they can see.
 * @param {StudyStore} store
 * @param {import("./types.js").MarkedCycle | null} marked
 * @returns {Promise<boolean>} whether they have
 */
export async function searchAgain(store, marked) {
  await store.flush();
  const { revision, steps } = store.saved;
  const lost = "The steps are found anew, so their names, boundaries and values go. A procedure in use stays as it is.";
  if (steps.length && !(await ask("Replace the steps?", lost, "Replace them", "danger"))) return false;
  await store.post("search", { revision, marked });
  return true;
}

export class CycleMarker {
  #index = 0;

  /**
   * @param {StudyStore} store
   * @param {() => void} close
   * @param {AbortSignal} signal
   */
  constructor(store, close, signal) {
    this.store = store;
    this.view = new RecordingView(store.url, signal);
    this.view.moved = () => this.#showTime();
    const oninput = () => this.#seek(Number(this.slider.value));
    this.slider = h("input", { type: "range", step: 0.1, value: 0, "aria-label": "Moment in the recording", oninput });
    this.play = button("", () => this.view.player?.play(), { class: "square" });
    this.time = h("span", { class: "time" });
    this.fault = h("p", { class: "fault", role: "alert" });
    this.ends = [0, 1].map(() => h("input", { type: "number", step: "any", min: 0, required: true }));
    this.close = button("Close", close, { class: "quiet" });
    const titles = store.saved.recordings.map(({ title }, index) => [String(index), title]);
    const choose = (/** @type {string} */ index) => this.#open(Number(index));
    const nudges = NUDGES.map((by) =>
      button(`${by < 0 ? "−" : "+"}${Math.abs(by)} s`, () => this.#seek(this.#now + by)),
    );
    const ends = ["Start", "End"].map((word, index) => [
      field(`${word} (s)`, this.ends[index]),
      button(`${word}s here`, () => void Object.assign(this.ends[index], { value: round(this.#now, 1) })),
    ]);
    /** @param {SubmitEvent} event */
    const onsubmit = async (event) => {
      event.preventDefault();
      if (await this.#submit()) close();
    };
    this.element = h(
      "section",
      { class: "card marker edits", "aria-label": "Mark a cycle" },
      h(
        "header",
        {},
        h("h2", {}, "Mark a cycle"),
        h("span", { class: "muted" }, "Choose one that is done well, from its first move to its last."),
        h(
          "div",
          { class: "row end" },
          titles.length > 1 && select(titles, "0", choose, { "aria-label": "Recording" }),
          this.close,
        ),
      ),
      h(
        "div",
        { class: "body stack" },
        this.view.element,
        this.slider,
        h("div", { class: "row" }, this.play, nudges, this.time),
        h("form", { class: "row", onsubmit }, ends, h("button", { class: "primary end" }, "Use this cycle")),
        this.fault,
      ),
    );
  }

  /** @param {boolean} isOpen */
  show(isOpen) {
    this.element.hidden = !isOpen;
    this.close.hidden = !this.store.saved.steps.length;
    if (!isOpen) this.view.player?.play(false);
    else if (!this.view.player) this.#open(this.#index);
  }

  /** Seconds from the recording's start. */
  get #now() {
    return (this.view.player?.t ?? 0) - (this.view.recording?.start ?? 0);
  }

  /** @param {number} index */
  #open(index) {
    if (index !== this.#index) for (const end of this.ends) end.value = "";
    this.#index = index;
    this.view.open(index, () => {
      const { start = 0, end = 0 } = this.view.recording ?? {};
      for (const input of [this.slider, ...this.ends]) input.max = Math.ceil(10 * (end - start)) / 10;
      this.#seek(0);
    });
  }

  /** @param {number} seconds */
  #seek(seconds) {
    this.view.player?.seek((this.view.recording?.start ?? 0) + seconds);
  }

  #showTime() {
    const isPlaying = Boolean(this.view.player?.playing);
    redraw(this.play, isPlaying, () => icon(isPlaying ? "pause" : "play"));
    this.play.ariaLabel = isPlaying ? "Pause" : "Play the recording";
    this.slider.value = this.#now;
    this.time.textContent = position(this.#now);
  }

  async #submit() {
    const { recording } = this.view;
    if (!recording) return false;
    const [start, end] = this.ends.map(({ value }) => recording.start + Number(value));
    fill(this.fault);
    try {
      if (end <= start) throw new Error("the cycle must end after it starts");
      return await searchAgain(this.store, { recording: this.#index, start, end });
    } catch (error) {
      fill(this.fault, sentence(/** @type {Error} */ (error).message));
      return false;
    }
  }
}
