// Finds a recording, and waits until it is ready for the editor.
import { canEdit, follow, get, send, url } from "../lib/api.js";
import { fill, h, link } from "../lib/dom.js";
import { abandonEdits } from "../lib/edit_store.js";
import { sentence } from "../lib/format.js";
import { empty, progressBar } from "../lib/states.js";
import { Editor } from "./editor.js";
import { Labels, labelsUrl } from "./labels.js";
import { Question } from "./question.js";

const back = () => h("a", { class: "button", href: "#/review" }, "Back to Review");

export async function showMoment(root, { source, time, t, person }, signal) {
  try {
    const { id } = await get("/api/moment", { source, time }, signal);
    location.replace(link("review/take", { id, t, person }));
  } catch (error) {
    if (error.status !== 404) throw error;
    fill(root, empty("That moment cannot be shown", sentence(error.message),
      back(), h("a", { class: "button", href: "#/setup?tab=sources" }, "Set-up")));
  }
}

/** Gives any warnings from reading it. */
export async function prepare(id, bar, signal, anew = false) {
  const { ready, job } = await send("POST", url(`/api/takes/${id}/prepare`, { anew }), undefined, signal);
  if (ready && !anew) return job?.notes ?? [];
  const ask = async () => (await get(`/api/takes/${id}/state`, null, signal)).job;
  return (await follow(ask, bar.show, signal)).notes;
}

/** `lost` are the edits that went with it. */
const showDeleted = (root, lost) => fill(root, empty("This recording has been deleted or replaced", lost, back()));

export async function showTake(root, query, signal) {
  const id = encodeURIComponent(query.id);
  async function cancel() {
    location.hash = "#/review";
    await send("POST", `/api/takes/${id}/cancel`);
  }
  async function open(anew) {
    const bar = progressBar(canEdit() && cancel), show = bar.show;
    bar.show = (job) => {
      if (!bar.isConnected) {
        fill(root, h("div", { class: "card preparing stack" }, h("h2", {}, "Reading the recording"), bar,
          h("p", { class: "muted" }, "This happens once. You can leave this page, and it goes on.")));
      }
      show(job);
    };
    const notes = await prepare(id, bar, signal, anew);
    const take = await get(`/api/takes/${id}`, null, signal);
    return { ...take, notes: [...notes, ...take.notes] };
  }
  let take = await open(Boolean(query.anew)).catch((error) => {
    if (error.status !== 404) throw error;
  });
  if (!take) return showDeleted(root, abandonEdits(labelsUrl(query.id)));
  const isLate = take.behind && Number(query.t) > take.end - 3;
  if (!query.anew && (isLate || ((take.behind || take.lacks_hands) && !take.people.length))) take = await open(true);
  if (!take.people.length && !take.items) {
    return fill(root, empty(`Nobody was found in ${take.title}`,
      "People must be in good light, and large enough to make out their arms.", back()));
  }
  const labels = new Labels(take), gone = new AbortController();
  const [question] = await Promise.all([Question.from(query, signal), labels.load()]);
  signal.throwIfAborted();
  signal.addEventListener("abort", () => gone.abort());
  const editor = new Editor(root, take, labels, question?.moment ?? query, question, gone.signal);
  labels.changed = () => {
    if (signal.aborted) return;
    if (labels.lost !== null) return gone.abort(), showDeleted(root, labels.lost);
    if (labels.trouble?.status === 409) return dispatchEvent(new Event("hashchange")); // the model has changed
    editor.takeStock();
  };
  labels.follow(signal);
}
