// How a thing that was taken or put down, or a reach that came back empty, is worded and marked.
import { svg } from "./dom.js";

export const CHANGES = { taken: "Taken", put: "Put down" };
const AT_BIN = { taken: "Taken from", put: "Put in", empty: "Empty reach into" };
/** Outlines about the origin. They differ in shape as well as in colour. */
export const ITEM_MARKS = { taken: "M0 -7L8 6H-8z", put: "M0 7L8 -6H-8z", empty: "M0 -6a6 6 0 1 0 0.01 0z" };

export const itemIcon = (change) =>
  svg("svg", { class: `item-icon item-${change}`, viewBox: "-8 -8 16 16", "aria-hidden": "true" }, svg("path", { d: ITEM_MARKS[change] }));

export const describeItem = ({ change, bin }) => (bin ? `${AT_BIN[change]} ${bin}` : CHANGES[change]);

export function drawItemMark(pen, change, [x, y], colour, edge) {
  const outline = new Path2D(ITEM_MARKS[change]);
  pen.save();
  pen.translate(x, y);
  [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [colour, edge, 3];
  pen.stroke(outline);
  pen.fill(outline);
  pen.restore();
}
