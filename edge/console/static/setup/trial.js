// Trying the draft on a recording, beside the config as it is saved.
import { follow, get, send } from "../lib/api.js";
import { button, fill, h, link, own, select, table } from "../lib/dom.js";
import { position, sentence } from "../lib/format.js";
import { notice, progressBar } from "../lib/states.js";
import { describe } from "../review/history.js";
import { prepare } from "../review/open.js";

const FIGURES = {
  cycles: "Complete cycles of", incomplete: "Incomplete cycles of", partly_seen: "Partly seen cycles of",
  usual: "Usual seconds for", alerts: "Alerts from", reaches: "Reaches into", empty: "Empty reaches into",
  taken: "Things taken from", put: "Things put in", zones: "Actions begun in",
};

/** `submit` sends the draft, and resolves to nothing if it has shown a refusal. */
export function trialCard(draft, board, signal, submit) {
  const chooser = h("div", { class: "row end" }), outcome = h("div");
  const say = (content) => fill(outcome, h("div", { class: "body" }, content));
  async function run(id) {
    const bar = progressBar();
    say(bar);
    bar.show({ text: "Starting" });
    try {
      const { kind, lacks_hands: lacksHands, checked } = await get(`/api/takes/${id}/state`);
      await prepare(id, bar, signal, kind === "shift" || (lacksHands && !checked));
      const { job } = (await submit((request) => send("POST", "/api/setup/trial",
        { draft: request, take: id, source: draft.nameOf("sources", draft.station), saved_source: draft.station }))) ?? {};
      if (!job) return fill(outcome);
      const { result } = await follow(() => get(`/api/setup/jobs/${job}`), bar.show, signal);
      if (!bar.isConnected) return; // another station has been chosen meanwhile
      board.recorded = { ...result.trail, items: result.draft.records.filter(({ type }) => type === "item") };
      board.fit();
      fill(outcome, draft.seesItems && !result.looked_for_items && h("div", { class: "body" }, notLookedFor(id, lacksHands)), results(result, id));
    } catch (error) {
      say(notice("bad", sentence(error.message)));
    }
  }
  get("/api/takes", { source: draft.station, most: 200 }, signal).then(({ takes }) => {
    const first = takes.find(({ source }) => source === draft.station) ?? takes[0];
    if (!first) return say(h("p", { class: "muted" }, "There is no recording yet. Bring one under Review, or turn recording on under Sources."));
    const choice = select(takes.map(({ id, title }) => [id, title]), first.id, () => {}, { "aria-label": "Recording" });
    fill(chooser, choice, button("Try it", () => run(choice.value)));
    say(h("p", { class: "muted" }, "See what your changes would have found, before you save them. Use a recording from this station's own camera, as it stands now."));
  });
  return h("section", { class: "card trial edits" }, h("header", {}, h("h2", {}, "Try it on a recording"), chooser), outcome);
}

const notLookedFor = (id, canLook) => notice("warn",
  "Hands and items were not looked for in this recording, so it cannot show what they would give.",
  canLook && h("a", { class: "button", href: link("review/take", { id }) }, "Find them under Review"));

function results({ saved, draft, start }, id) {
  const rows = Object.entries(FIGURES).flatMap(([key, title]) =>
    [...new Set([saved, draft].flatMap((one) => Object.keys(one[key])))].map((name) => {
      const [before, after] = [saved, draft].map((one) => own(one[key], name) ?? (key === "usual" ? "–" : 0));
      return [[`${title} `, name ? h("b", {}, name) : "no bin"], before, before === after ? after : h("span", { class: "chip info" }, after)];
    }));
  if (!rows.length) {
    return h("div", { class: "body" }, notice("info", "Nothing would have been found. The plan, or the picture, now shows where people stood and where their hands were."));
  }
  return [
    table(["", "As saved", "With your changes"], rows),
    h("ul", { class: "list short" }, draft.records.map((record) => {
      const [title, aside] = describe(record);
      return h("li", {}, h("a", { href: link("review/take", { id, t: record.t, person: record.person }) },
        h("b", {}, title), h("small", {}, `at ${position(record.t - start)}`)), aside);
    })),
  ];
}
