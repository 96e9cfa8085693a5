// @ts-check
// Two cycles side by side. Whichever is quicker through a part of the work is slowed, so both stay in step.
/** @import { StudyStore } from "./store.js" */
/** @import { Cycle, Figures } from "./types.js" */
import { button, h, icon, redraw, select } from "../lib/dom.js";
import { clamp, duration } from "../lib/format.js";
import { edgesOf, stepAt } from "./edits.js";
import { StepStrip } from "./strip.js";
import { interpolate, placeOf, RecordingView, sameCycle, timeAt } from "./view.js";

const LOOK_AHEAD = 0.3; // seconds, within which a player's speed is set to bring it to its place
const MAX_DRIFT = 0.7; // seconds, beyond which it jumps there
const [LEAST_SPEED, MOST_SPEED] = [0.0625, 4]; // a browser plays no slower, other than not at all
const SMOOTHED = 5; // places, over which the two paces are compared

/** @typedef {{ view: RecordingView, choice: HTMLElement, time: HTMLElement, cycle?: Cycle }} Side */

export class SideBySide {
  /** @type {number[]} the seconds of playing after which both are at each place */
  #clock = [0, 1];
  #elapsed = 0;
  #request = 0; // of the next animation frame, while it plays
  /** @type {Figures | null} */
  #figures = null;

  /**
   * @param {StudyStore} store
   * @param {AbortSignal} signal
   */
  constructor(store, signal) {
    this.store = store;
    /** @type {Side[]} */
    this.sides = [0, 1].map(() => ({
      view: new RecordingView(store.url, signal),
      choice: h("div"),
      time: h("b", { class: "end" }),
    }));
    this.strip = new StepStrip(store, "Moment in both cycles", (place) => this.#seek(place), false);
    this.play = button("", () => this.#play(!this.#request), { class: "primary" });
    this.step = h("span", { class: "muted" });
    const sides = this.sides.map(({ view, choice, time }) =>
      h("div", { class: "side stack" }, h("div", { class: "row" }, choice, time), view.element),
    );
    this.element = h(
      "section",
      { class: "card", "aria-label": "Side by side" },
      h(
        "header",
        {},
        h("h2", {}, "Side by side"),
        h("span", { class: "muted" }, "The quicker one is slowed, so that both stay in step."),
      ),
      h(
        "div",
        { class: "body stack" },
        h("div", { class: "sides" }, sides),
        this.strip.element,
        h("div", { class: "row" }, this.play, this.step),
      ),
    );
    signal.addEventListener("abort", () => cancelAnimationFrame(this.#request));
  }

  show() {
    const { figures } = this.store;
    this.element.hidden = !figures || figures.cycles.length < 2;
    this.strip.show();
    if (this.element.hidden) this.#play(false);
    else if (figures && figures !== this.#figures) {
      const { cycles, typical, most_different: different } = figures;
      const [one, other] = this.sides.map(({ cycle }) => sameCycle(cycles, cycle));
      const left = one ?? cycles[(typical ?? 1) - 1];
      const others = [...different.map((number) => cycles[number - 1]), ...cycles].filter((cycle) => cycle !== left);
      this.#figures = figures;
      this.#choose([left, other ?? others[0]]);
    }
    this.#showPlace();
  }

  /**
   * Plays a cycle on the right, from its start.
   * @param {Cycle} cycle
   */
  playBeside(cycle) {
    this.#choose([this.sides[0].cycle ?? cycle, cycle]);
    this.#seek(0);
    this.#play(true);
    this.element.scrollIntoView({ block: "nearest" });
  }

  get #place() {
    return placeOf(this.#clock, this.#elapsed);
  }

  /** @param {Cycle[]} pair */
  #choose(pair) {
    const cycles = this.#figures?.cycles ?? [];
    const isOneWorker = cycles.every(({ worker }) => worker === cycles[0].worker);
    const options = cycles.map((one) => [
      String(one.cycle),
      `Cycle ${one.cycle} · ${duration(one.duration)}${isOneWorker ? "" : ` · ${one.worker}`}`,
    ]);
    const place = this.#place;
    this.#clock = sharedClock(pair);
    this.#elapsed = interpolate(this.#clock, place);
    for (const [index, side] of this.sides.entries()) {
      side.cycle = pair[index];
      side.view.person = side.cycle.person;
      /** @param {string} number */
      const chosen = (number) => {
        const now = this.#figures?.cycles ?? [];
        this.#choose(this.sides.map((one) => (one === side ? now[Number(number) - 1] : (one.cycle ?? now[0]))));
      };
      redraw(side.choice, options, () =>
        select(options, null, chosen, { "aria-label": `${index ? "Right" : "Left"} cycle` }),
      );
      /** @type {HTMLSelectElement} */ (side.choice.firstChild).value = String(side.cycle.cycle);
      side.view.open(side.cycle.recording, () => this.#steer(side));
    }
    this.#showPlace();
  }

  /** @param {number} place */
  #seek(place) {
    this.#elapsed = interpolate(this.#clock, place);
    this.#play(false);
  }

  /** @param {boolean} plays */
  #play(plays) {
    const end = () => this.#clock[this.#clock.length - 1];
    let before = performance.now();
    const tick = () => {
      const now = performance.now();
      this.#elapsed = Math.min(this.#elapsed + (now - before) / 1000, end());
      before = now;
      this.#request = this.#elapsed < end() ? requestAnimationFrame(tick) : 0;
      this.#steerBoth();
    };
    cancelAnimationFrame(this.#request);
    if (plays && this.#elapsed >= end()) this.#elapsed = 0;
    this.#request = plays ? requestAnimationFrame(tick) : 0;
    this.#steerBoth();
  }

  #steerBoth() {
    for (const side of this.sides) this.#steer(side);
    this.#showPlace();
  }

  /**
   * Keeps a player at its place by its speed, since a video that is sought at each frame stutters.
   * @param {Side} side
   */
  #steer({ view: { player }, cycle }) {
    if (!player || !cycle) return;
    const [due, soon] = [0, LOOK_AHEAD].map((ahead) => timeAt(cycle, placeOf(this.#clock, this.#elapsed + ahead)));
    if (!this.#request) player.play(false);
    if (!player.playing || (Math.abs(player.t - due) > MAX_DRIFT && !player.video?.seeking)) player.seek(due);
    const speed = (soon - player.t) / LOOK_AHEAD;
    player.speed = speed < LEAST_SPEED ? 0 : Math.min(speed, MOST_SPEED);
    if (this.#request && player.speed) player.play(true);
  }

  #showPlace() {
    const { study } = this.store;
    const place = clamp(this.#place, 0, edgesOf(study).at(-1));
    const isPlaying = this.#request > 0;
    this.strip.showPlayhead(place);
    redraw(this.play, isPlaying, () => (isPlaying ? [icon("pause"), "Pause"] : [icon("play"), "Play both"]));
    this.step.textContent = study.steps[stepAt(study, place)]?.name;
    for (const { cycle, time } of this.sides) time.textContent = cycle ? duration(interpolate(cycle.times, place)) : "";
  }
}

/**
 * Each stretch of the template lasts as long as it does in the slower cycle.
 * @param {Cycle[]} pair
 */
function sharedClock(pair) {
  const clock = [0];
  const last = pair[0].times.length - 1;
  for (let from = 0; from < last; from += SMOOTHED) {
    const to = Math.min(from + SMOOTHED, last);
    const slower = pair.reduce((one, other) =>
      one.times[to] - one.times[from] >= other.times[to] - other.times[from] ? one : other,
    );
    for (let place = from + 1; place <= to; place++) {
      clock.push(clock[place - 1] + Math.max(slower.times[place] - slower.times[place - 1], 0.001));
    }
  }
  return clock;
}
