// The moments to check: those that the model doubts, and a random sample that measures it.
import { get, pause, send, url } from "../lib/api.js";
import { fill, h, link } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { notice, toast } from "../lib/states.js";
import { accuracyCard } from "./accuracy.js";

const LISTED = 6;
const passed = new Set(); // doubtful moments that were shown and left unchecked

const linkTo = ({ take, person, t, number }, queue) => link("review/take", { id: take, person, t, queue, number });

export async function showQueue(root, _, signal) {
  for (;; await pause(2000, signal)) {
    const queue = await get("/api/queue", null, signal);
    fill(root,
      queue.waiting > 0 && notice("info", `${queue.model} is still going through ${count(queue.waiting, "recording")}.`),
      accuracyCard(queue, draw), doubts(queue));
    if (!queue.waiting) return;
  }
}

async function draw(narrow) {
  await send("POST", url("/api/sample", { narrow }));
  await goToNext("sample");
}

function doubts({ doubtful, takes }) {
  return h("section", { class: "card" }, h("header", {}, h("h2", {}, "Worth checking")),
    doubtful.length
      ? h("ul", { class: "list" }, doubtful.slice(0, LISTED).map((moment) => h("li", {},
        h("a", { href: linkTo(moment, "doubtful") }, h("b", {}, moment.action), h("small", {}, moment.title)),
        h("span", { class: "muted" }, `${percent(moment.confidence)} sure`))))
      : h("p", { class: "body muted" }, takes
        ? "Nothing is left to check in the recordings that were opened."
        : "Once a recording has been opened, the model's least certain guesses are listed here."));
}

/** `from` is the moment that is being left. */
export async function goToNext(queue, from) {
  const key = ({ take, person, t }) => JSON.stringify([take, person, Number(t)]);
  if (from) passed.add(key(from));
  const { sample, doubtful } = await get("/api/queue");
  const next = queue === "sample" ? sample.waiting[0] : doubtful.find((moment) => !passed.has(key(moment)));
  if (next && from && key(next) === key(from)) {
    return toast("Say what is going on at the marker first, or choose Cannot tell.", "warn");
  }
  location.hash = next ? linkTo(next, queue) : "#/review";
}
