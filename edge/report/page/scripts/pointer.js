// @ts-check
// Tips over the charts and the strips, and dragging over a strip to zoom.
import { byId } from "./dom.js";
import { clock } from "./format.js";
import { tips, view } from "./strips.js";
import { showTime } from "./timeline.js";

const FINGER = 12; // pixels

/** @type {number | null} where a drag began */
let pressedAt = null;

/** @param {number} clientX */
function timeAt(clientX) {
  const { left, width } = byId("axis").getBoundingClientRect();
  return view.from + Math.min(Math.max((clientX - left) / width, 0), 1) * (view.to - view.from);
}

/** @type {(text: string, pointer: PointerEvent) => void} */
function showTip(text, { clientX, pageY, pointerType }) {
  const tip = Object.assign(byId("tip"), { textContent: text, hidden: !text });
  tip.style.left = "0"; // so that it has its full width when it is measured
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(Math.min(clientX + 12, room), 4)}px`;
  tip.style.top = `${pointerType === "touch" ? pageY - tip.offsetHeight - 24 : pageY + 16}px`;
}

/** @param {PointerEvent} pointer */
function tipAt(pointer) {
  const target = /** @type {Element} */ (pointer.target);
  const slack = ((pointer.pointerType === "touch" ? FINGER : 2) * (view.to - view.from)) / view.width;
  const text = tips.get(target)?.(timeAt(pointer.clientX), slack) ?? target.closest("[role=img]")?.ariaLabel;
  showTip(text ?? "", pointer);
}

/**
 * A finger has no hover, so the tip of a tap stays until the next one.
 * @param {PointerEvent} pointer
 */
function release(pointer) {
  const from = byId("drag").hidden ? null : pressedAt;
  pressedAt = null;
  byId("drag").hidden = byId("tip").hidden = true;
  if (pointer.type === "pointercancel") return;
  if (from === null) tipAt(pointer);
  else showTime(timeAt(Math.min(from, pointer.clientX)), timeAt(Math.max(from, pointer.clientX)));
}

addEventListener("pointerdown", ({ target, clientX, button }) => {
  pressedAt = target && tips.has(target) && button === 0 ? clientX : null;
});
addEventListener("pointermove", (pointer) => {
  const [left, right] = [pressedAt ?? pointer.clientX, pointer.clientX].sort((a, b) => a - b);
  byId("drag").hidden = right - left <= FINGER / 2;
  if (byId("drag").hidden) return tipAt(pointer);
  const { top, height } = byId("lanes").getBoundingClientRect();
  byId("drag").style.cssText = `top: ${top}px; height: ${height}px; left: ${left}px; width: ${right - left}px`;
  showTip(`${clock(timeAt(left))} to\n${clock(timeAt(right))}`, pointer);
});
addEventListener("pointerup", release);
addEventListener("pointercancel", release);
