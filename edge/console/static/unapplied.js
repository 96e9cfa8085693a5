// @ts-check
// A page says "In use" of what the config names. This warns while the pipeline has not taken that up.
import { get, pause } from "./lib/api.js";
import { h, redraw } from "./lib/dom.js";
import { notice } from "./lib/states.js";

const POLL_MS = 2000;

/**
 * @param {string} key of the config
 * @param {AbortSignal} signal
 */
export function unappliedNotice(key, signal) {
  const element = h("div", { class: "unapplied" });
  const text = `The pipeline has not taken up the file's ${key}, so what this page calls in use may not be running.`;
  async function follow() {
    for (; ; await pause(POLL_MS, signal)) {
      const state = await get("/api/setup/state", null, signal).catch(() => null);
      const isWaiting = state?.pipeline.reload.includes(key) ?? false;
      redraw(element, isWaiting, () => isWaiting && notice("warn", text, h("a", { href: "#/setup" }, "Go to Set-up")));
    }
  }
  follow();
  return element;
}
