// @ts-check
// Shows one of a study's recordings in Review's player, and finds the moments of a cycle in it.
/** @import { Cycle } from "./types.js" */
import { get } from "../lib/api.js";
import { onResize } from "../lib/canvas.js";
import { fill, h } from "../lib/dom.js";
import { clamp } from "../lib/format.js";
import { failure, loading } from "../lib/states.js";
import { Player } from "../review/player.js";

/** @typedef {{ start: number, end: number, people: { name: string, index: number, start: number, end: number }[] }} Recording */

export class RecordingView {
  element = h("div", { class: "recording-view" }, loading());
  /** @type {Player | null} */
  player = null;
  /** @type {Recording | null} */
  recording = null;
  /** @type {string | null} the name of the person who stands out */
  person = null;
  moved = () => {};
  #index = -1;
  #closing = new AbortController();

  /**
   * @param {string} url the study's
   * @param {AbortSignal} signal
   */
  constructor(url, signal) {
    this.url = url;
    signal.addEventListener("abort", () => this.#closing.abort());
    onResize(this.element, () => this.#draw(), signal);
  }

  /**
   * Loads a recording, unless it is on show, and calls `opened` once it is.
   * @param {number} index
   * @param {() => void} opened
   */
  async open(index, opened) {
    if (index === this.#index) return this.player && opened();
    this.#closing.abort();
    this.#closing = new AbortController();
    const { signal } = this.#closing;
    const url = `${this.url}/recordings/${index}`;
    [this.#index, this.player, this.recording] = [index, null, null];
    fill(this.element, loading());
    try {
      this.recording = await get(url, null, signal);
    } catch (error) {
      const retry = () => {
        this.#index = -1;
        this.open(index, opened);
      };
      return signal.aborted || fill(this.element, failure(error, retry));
    }
    this.player = new Player(this.recording, () => this.#draw(), signal, url);
    fill(this.element, this.player.element);
    opened();
  }

  #draw() {
    const { player, recording } = this;
    if (!player || !recording) return;
    const present = recording.people.filter(({ start, end }) => start <= player.t && player.t <= end);
    player.draw((present.find(({ name }) => name === this.person) ?? present[0])?.index);
    this.moved();
  }
}

/**
 * The value at a place between two entries of a list.
 * @param {number[]} values
 * @param {number} place
 */
export function interpolate(values, place) {
  const index = clamp(Math.floor(place), 0, values.length - 2);
  return values[index] + clamp(place - index, 0, 1) * (values[index + 1] - values[index]);
}

/**
 * The place at which rising values reach one.
 * @param {number[]} values
 * @param {number} value
 */
export function placeOf(values, value) {
  const index = Math.max(
    values.findLastIndex((one) => one <= value),
    0,
  );
  if (index === values.length - 1) return index;
  return index + Math.max(value - values[index], 0) / (values[index + 1] - values[index] || 1);
}

/**
 * When a cycle is at a place in the template, in its recording's time.
 * @param {Cycle} cycle
 * @param {number} place
 */
export const timeAt = (cycle, place) => cycle.t + interpolate(cycle.times, place);

/**
 * The same cycle in newer figures, where its number and its ends may differ a little.
 * @param {Cycle[]} cycles
 * @param {Cycle | undefined} old
 */
export function sameCycle(cycles, old) {
  if (!old) return undefined;
  const middle = old.t + old.duration / 2;
  return cycles.find(
    ({ recording, person, t, duration }) =>
      recording === old.recording && person === old.person && t <= middle && middle < t + duration,
  );
}
