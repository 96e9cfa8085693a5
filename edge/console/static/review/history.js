// The journal's alerts, cycles, items or events, each of which opens at its moment.
import { get } from "../lib/api.js";
import { button, fill, h, link, select } from "../lib/dom.js";
import { clock, duration, percent, toUnix } from "../lib/format.js";
import { describeItem, itemIcon } from "../lib/items.js";
import { empty } from "../lib/states.js";

const TITLES = { alerts: "Alerts", cycles: "Cycles", items: "Items", events: "Events" };
const CURES = {
  alerts: "They come from the rules and procedures under Set-up.",
  cycles: "Arrange a procedure under Set-up, and each pass through it is timed.",
  items: "They come while the pipeline runs, and a camera sees a hand take a thing or put it down.",
  events: "They come while the pipeline runs and someone is in view.",
};

/** A record's title, and what else is worth saying of it. */
export function describe(record) {
  if (record.type === "alert") return [record.text, h("span", { class: "chip bad" }, record.rule)];
  if (record.type === "item" || record.type === "reach") {
    const item = { change: "empty", ...record };
    return [describeItem(item), h("span", { class: "row muted" }, `${record.hand} hand`, itemIcon(item.change))];
  }
  if (record.type !== "cycle") {
    return [`${record.action}, ${duration(record.duration)}`, h("span", { class: "muted" }, `${percent(record.confidence)} sure`)];
  }
  const partlySeen = record.partly_seen || record.unseen?.length > 0;
  const [outcome, tone] = record.complete ? ["Complete", "good"]
    : record.skipped.length ? [`Skipped ${record.skipped.join(", ")}`, "warn"]
    : partlySeen ? ["Partly seen", ""] : ["Incomplete", "warn"];
  return [
    partlySeen ? record.procedure : `${record.procedure}, ${duration(record.duration)}`,
    h("span", { class: `chip ${tone}` }, outcome),
  ];
}

export async function showHistory(root, { tab, source, until }, signal) {
  const go = (change) => (location.hash = link("review", { tab, source, until, ...change }));
  const list = h("ul", { class: "list" }), end = h("div");
  async function load(before) {
    const { items, next } = await get(`/api/history/${tab}`, { source, before, until: toUnix(until) }, signal);
    list.append(...items.map(row));
    fill(end, next ? h("footer", {}, button("Look further back", () => load(next)))
      : !list.children.length && empty(`There are no ${tab}${source || until ? " that match" : " yet"}`, CURES[tab]));
  }
  const [{ stations }] = await Promise.all([get("/api/floor", { people: false }, signal), load()]);
  const onchange = ({ target }) => new Date(target.value).getFullYear() < 1970 || go({ until: target.value });
  fill(root, h("div", { class: "card" },
    h("header", {}, h("h2", {}, TITLES[tab]),
      h("div", { class: "row end" },
        select([["", "All stations"], ...stations.map(({ name }) => [name, name])], source ?? "",
          (source) => go({ source }), { "aria-label": "Station" }),
        h("label", { class: "row muted" }, "Up to", h("input", { type: "datetime-local", value: until, onchange })))),
    list, end));
}

function row(record) {
  const { source, t, time, person, worker } = record, [title, aside] = describe(record);
  const facts = [clock(time), source, worker ?? (person && `person ${person}`)];
  return h("li", {},
    h("a", { href: link("review/moment", { source, t, time, person }) },
      h("b", {}, title), h("small", {}, facts.filter(Boolean).join(" · "))),
    aside);
}
