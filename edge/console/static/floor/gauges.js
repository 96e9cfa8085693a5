// A tile's small figures: the cycle against the usual, recent cycles, items, and strain.
import { h } from "../lib/dom.js";
import { clock, duration } from "../lib/format.js";
import { describeItem, itemIcon } from "../lib/items.js";

const SLOW = 1.2; // times the usual
const FULL = 1.5; // times the usual, at which a bar ends
// REBA's own action levels, each by its highest score.
const LEVELS = [[1, "Negligible", "good"], [3, "Low", "good"], [7, "Medium", "warn"], [10, "High", "bad"], [Infinity, "Very high", "bad"]];

const share = (seconds, usual) => `${100 * Math.min(seconds / usual / FULL, 1)}%`;

export function cycleGauge(seconds, usual) {
  const slow = usual && seconds > SLOW * usual;
  return [
    h("div", { class: `row ${slow ? "slow" : ""}` },
      h("b", {}, duration(seconds)),
      h("span", { class: "muted end" }, usual ? `usually ${duration(usual)}` : "into the cycle")),
    usual > 0 && h("div", { class: `track ${slow ? "slow" : ""}`, style: { "--usual": share(usual, usual) } },
      h("i", { style: { width: share(seconds, usual) } })),
  ];
}

export function cycleBars({ recent, usual }, linkTo) {
  const scale = usual || Math.max(...recent.map((cycle) => (cycle.partly_seen ? 0 : cycle.duration)), 0.1);
  return h("div", { class: "bars" }, recent.map((cycle) => {
    const { partly_seen: untimed, complete, duration: seconds } = cycle;
    const kind = untimed ? "partly-seen" : !complete ? "incomplete" : seconds > SLOW * scale ? "slow" : "";
    const title = [clock(cycle.time), ...(untimed ? ["partly seen"] : [duration(seconds), kind])].filter(Boolean).join(", ");
    return h("a", { href: linkTo(cycle), class: kind, title, "aria-label": `Cycle at ${title}` },
      h("i", { style: { height: share(untimed ? scale : seconds, scale) } }));
  }));
}

export const cycleOutcome = (cycle) =>
  (cycle.complete ? duration(cycle.duration) : cycle.partly_seen ? "partly seen" : "incomplete");

/** The last hour's counts, and the latest few items and empty reaches, each of which opens at its moment. */
export function itemRows({ taken, put, empty, latest }, linkTo) {
  const newest = latest.at(-1);
  const total = (change, number, text, title) => h("span", { class: "total", title }, itemIcon(change), h("b", {}, number), text);
  return [
    h("div", { class: "totals" },
      total("taken", taken, "taken"), total("put", put, "put down"),
      empty > 0 && total("empty", empty, "empty", "Reaches that came back empty"),
      h("small", { class: "end" }, "last hour")),
    h("div", { class: "latest" },
      h("a", { href: linkTo(newest), title: describeItem(newest) }, describeItem(newest)), h("small", {}, clock(newest.time)),
      h("span", { class: "end marks" }, latest.map((item) => {
        const title = `${describeItem(item)}, ${clock(item.time)}`;
        return h("a", { href: linkTo(item), title, "aria-label": title }, itemIcon(item.change));
      }))),
  ];
}

export function strain(reba) {
  const [, level, tone] = LEVELS.find(([highest]) => reba <= highest);
  return h("span", { class: `chip dot ${tone}` }, `${level} strain`, h("small", {}, `REBA ${reba}`));
}
