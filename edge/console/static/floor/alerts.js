// @ts-check
// A station's alerts, at the foot of its tile.
import { send } from "../lib/api.js";
import { button, h, icon, link, redraw } from "../lib/dom.js";
import { clock } from "../lib/format.js";

const SETTLE_MS = 1000; // for which alerts that have just moved take no tap

/**
 * @typedef {{ seq: number, rule: string, text: string, time: number, open: boolean, acknowledged: boolean }} Alert
 * @typedef {{ alerts: Alert[], alert_count: number, unacknowledged: number }} Station
 */

/** When any station's alert was last acknowledged on this page, after which tiles may move under the finger. */
let acknowledgedAt = Number.NEGATIVE_INFINITY;

export class AlertList {
  element = h("div", { class: "alerts" });
  #isUnfolded = false;
  #layout = "";
  #movedAt = 0;

  /**
   * @param {string} source
   * @param {number} room for so many alerts, until it is unfolded
   * @param {(alert: Alert) => string} linkTo
   */
  constructor(source, room, linkTo) {
    this.source = source;
    this.room = room;
    this.linkTo = linkTo;
  }

  /**
   * @param {Station} station
   * @param {number} place the tile's, among all of them
   */
  show(station, place) {
    const { alerts, alert_count: total, unacknowledged } = station;
    this.#isUnfolded &&= total > this.room;
    const listed = this.#isUnfolded ? alerts : alerts.slice(0, this.room);
    const layout = JSON.stringify([place, listed.map(({ seq }) => seq)]);
    if (layout !== this.#layout) [this.#layout, this.#movedAt] = [layout, performance.now()];
    redraw(this.element, [alerts, total, unacknowledged, this.#isUnfolded], () => this.#rows(station, listed));
    for (const one of this.element.querySelectorAll(".acknowledge")) one.disabled = !this.#isSettled;
  }

  /** A tap on an alert that has only just come to its place was meant for the one that was there before. */
  get #isSettled() {
    return performance.now() - Math.max(this.#movedAt, acknowledgedAt) > SETTLE_MS;
  }

  /**
   * @param {Station} station
   * @param {Alert[]} listed
   */
  #rows({ alerts, alert_count: total, unacknowledged }, listed) {
    const more = total - listed.length;
    const rows = listed.map((alert) =>
      h(
        "div",
        { class: `alert ${alert.acknowledged ? "acknowledged" : alert.open ? "open" : "over"}` },
        icon(alert.acknowledged ? "check" : "alert"),
        h(
          "a",
          { href: this.linkTo(alert), title: "Open this moment" },
          h("b", {}, alert.text),
          h("small", {}, describeTime(alert), ` · ${alert.rule}`),
        ),
        !this.#isUnfolded && more > 0 && alert === listed.at(-1) && this.#foldButton(`+${more}`, `Show ${more} more`),
        !alert.acknowledged && this.#acknowledgeButton("Acknowledge", alert.seq, alert.seq),
      ),
    );
    if (!this.#isUnfolded) return rows;
    const all = link("review", { tab: "alerts", source: this.source });
    const footer = h(
      "div",
      { class: "alert more" },
      h("a", { href: all }, more > 0 ? `${more} more` : "All alerts"),
      unacknowledged > 0 && this.#acknowledgeButton("Acknowledge all", 0, Math.max(...alerts.map(({ seq }) => seq))),
      this.#foldButton(icon("up"), "Show fewer"),
    );
    return [...rows, footer];
  }

  /**
   * @param {string | Element} content
   * @param {string} label
   */
  #foldButton(content, label) {
    const toggle = () => {
      this.#isUnfolded = !this.#isUnfolded;
    };
    return button(content, toggle, { "aria-label": label });
  }

  /**
   * @param {string} text
   * @param {number} first the `seq` of the first alert that it acknowledges
   * @param {number} last
   */
  #acknowledgeButton(text, first, last) {
    const acknowledge = async () => {
      if (!this.#isSettled) return;
      acknowledgedAt = performance.now();
      await send("POST", "/api/acknowledge", { source: this.source, first, last });
      acknowledgedAt = performance.now();
    };
    return button(text, acknowledge, { class: "edits acknowledge" });
  }
}

/** @param {Alert} alert */
function describeTime({ time, open, acknowledged }) {
  if (!open) return `${clock(time)} · over`;
  return `Since ${clock(time)}${acknowledged ? " · acknowledged" : ""}`;
}
