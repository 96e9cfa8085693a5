// Choosing what to learn from, and whom to hold out.
import { send } from "../lib/api.js";
import { field, fill, h, own, select, swatch, table } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { notice } from "../lib/states.js";

const USES = [["learn", "Learn from it"], ["held", "Hold it out"], ["none", "Leave it out"]];

function examples(takes) {
  const sums = new Map();
  for (const [action, number] of takes.flatMap((take) => Object.entries(take.examples))) {
    sums.set(action, (sums.get(action) ?? 0) + number);
  }
  return sums;
}

/** Holds out the worker with the least checked, unless a new action would then have too few examples. */
function suggest(takes, { actions, enough, learned }) {
  const isCopy = (take) => takes.some((other) => other !== take && other.identities.some((key) => take.identities.includes(key)));
  const isFair = (take) => !learned.includes(take.id) && !take.simulated && !isCopy(take);
  const fresh = takes.filter(({ worker }) => takes.every((take) => take.worker !== worker || isFair(take))).sort((one, other) => one.seconds - other.seconds);
  const spare = fresh.find(({ worker }) => {
    const rest = examples(takes.filter((take) => take.worker !== worker));
    const lacking = [...examples(takes).keys()].some((action) => !actions.includes(action) && !(rest.get(action) >= enough));
    return rest.size && !lacking;
  });
  for (const take of takes) take.use = take.worker === spare?.worker ? "held" : "learn";
}

export function lessonForm(state, started) {
  const takes = state.takes.map((take) => ({ ...take, worker: take.worker ?? take.title.slice(0, 128) }));
  const used = (use) => takes.filter((take) => take.use === use);
  const advice = h("div", { class: "stack" });
  const steps = h("input", { type: "number", min: 1, max: 100000, placeholder: "The usual" });
  const train = h("button", { class: "primary" }, "Train");
  suggest(takes, state);

  function advise() {
    const found = [...examples(used("learn"))], isNew = (action) => !state.actions.includes(action);
    const few = found.filter(([action, number]) => isNew(action) && number < state.enough);
    train.disabled = !found.length || !state.can_train;
    fill(advice,
      h("div", { class: "row" }, found.map(([action, number]) => h("span", { class: `chip ${isNew(action) ? "info" : ""}` },
        swatch(own(state.colours, action)), action, h("small", {}, `${isNew(action) ? "new, " : ""}${count(number, "example")}`)))),
      few.length > 0 && notice("warn", `Check ${state.enough} or more examples of ${few.map(([action]) => action).join(", ")}, or it may not be learned.`),
      !used("held").length && notice("info",
        "Nobody is held out, so the comparison will flatter the new model. For a fair one, check a recording of another person and hold it out."),
      !state.can_train && notice("bad", ["Training needs the ", h("code", {}, "train"), " extra. In edge's checkout, run ",
        h("code", {}, "pip install '.[train]'"), ", and load this page again."]));
  }
  async function onsubmit(event) {
    event.preventDefault();
    const [learn, held] = ["learn", "held"].map((use) => Object.fromEntries(used(use).map((take) => [take.id, take.worker])));
    await send("POST", "/api/teach", { learn, held, steps: Number(steps.value) || null });
    await started();
  }
  advise();
  return h("form", { onsubmit },
    table(["Recording", "Checked", "Who is in it", "Use"], takes.map((take) => [
      h("a", { href: `#/review/take?id=${take.id}` }, take.title),
      duration(take.seconds),
      h("input", { value: take.worker, required: true, maxlength: 128, "aria-label": `Who is in ${take.title}`,
        oninput: (event) => (take.worker = event.target.value.trim()) }),
      select(USES, take.use, (use) => ((take.use = use), advise()), { "aria-label": `Use of ${take.title}` }),
    ])),
    h("div", { class: "body stack" }, advice,
      h("div", { class: "row edits" }, train, h("span", { class: "muted" }, "It takes a few minutes."),
        h("details", { class: "end" }, h("summary", {}, "More"), field("Training steps", steps)))));
}
