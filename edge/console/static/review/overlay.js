// What is drawn over the picture: bodies, hands, and the things that were taken or put down.
import { begin } from "../lib/canvas.js";
import { own } from "../lib/dom.js";
import { drawBones, drawHand } from "../lib/figure.js";
import { clamp } from "../lib/format.js";
import { CHANGES, drawItemMark } from "../lib/items.js";
import { indexAt } from "./spans.js";

const COLOURS = { left: "#4cc3ff", right: "#ffa14a", spine: "#ffffff", taken: "#ff7ac4", put: "#8dbbff" };
const SHADE = "#0008";
const ITEM_LEAD = 0.3, ITEM_SHOWN = 2; // seconds before and after its moment
const RING = 0.06; // of the picture's longer side

/** The camera whose picture is shown. With no video, the first serves for its hands and items. */
export function cameraOf({ video, cameras, items }) {
  if (!video && !(items && cameras.length)) return null;
  const { width, height } = video ?? cameras[0], name = video ? video.camera : cameras[0].name;
  return { width, height, name, index: cameras.findIndex((one) => one.name === name) };
}

/** The points of `outlines` and `hands` are in thousandths of the picture. */
export function drawOverlay(canvas, camera, { t, person, outlines, hands, items }) {
  const { pen, width, height } = begin(canvas), scale = Math.min(width / camera.width, height / camera.height);
  const [wide, tall] = [camera.width * scale, camera.height * scale];
  const place = ([u, v]) => [width / 2 + (u - 0.5) * wide, height / 2 + (v - 0.5) * tall];
  const placeAll = (points) => points.map((point) => point && place(point.map((value) => value / 1000)));
  pen.save();
  pen.beginPath();
  pen.rect(...place([0, 0]), wide, tall);
  pen.clip();
  if (!canvas.parentElement.querySelector("video")) {
    pen.fillStyle = "#ffffff14";
    pen.fill();
  }
  for (const [index, joints] of outlines) {
    pen.globalAlpha = index === person ? 1 : 0.4;
    drawBones(pen, placeAll(joints), 5, () => SHADE);
    drawBones(pen, placeAll(joints), 2.5, (side) => (index === person ? COLOURS[side] : "#fff"));
  }
  for (const hand of hands.filter((one) => one.camera === camera.index)) {
    const isOthers = hand.person !== null && hand.person !== person;
    pen.globalAlpha = isOthers ? 0.4 : 1;
    drawHand(pen, placeAll(hand.pixels), hand.measured, 4, SHADE);
    drawHand(pen, placeAll(hand.pixels), hand.measured, 2, isOthers ? "#fff" : COLOURS[hand.side]);
  }
  pen.restore();
  pen.font = `600 13px ${getComputedStyle(canvas).fontFamily}`;
  const [first, last] = [t - ITEM_SHOWN, t + ITEM_LEAD].map((time) => indexAt(items, time, (item) => item.t) + 1);
  for (const item of items.slice(first, last)) {
    const pixel = own(item.pixels, camera.name);
    pen.globalAlpha = Math.min(2 * (1 - (t - item.t) / ITEM_SHOWN), 1);
    if (pixel) drawItem(pen, item.change, place(pixel), RING * Math.max(wide, tall), width);
  }
  pen.globalAlpha = 1;
}

/** A ring, so that the thing itself stays in sight, and a label above it or else below. */
function drawItem(pen, change, [x, y], radius, width) {
  for (const [colour, thickness] of [[SHADE, 6], [COLOURS[change], 3]]) {
    [pen.strokeStyle, pen.lineWidth] = [colour, thickness];
    pen.beginPath();
    pen.arc(x, y, radius, 0, 7);
    pen.stroke();
  }
  const wide = pen.measureText(CHANGES[change]).width + 36;
  const left = clamp(x - wide / 2, 0, width - wide), middle = y > radius + 30 ? y - radius - 16 : y + radius + 16;
  pen.fillStyle = "#10151cdd";
  pen.beginPath();
  pen.roundRect(left, middle - 11, wide, 22, 6);
  pen.fill();
  drawItemMark(pen, change, [left + 14, middle], COLOURS[change], "transparent");
  [pen.fillStyle, pen.textBaseline] = ["#fff", "middle"];
  pen.fillText(CHANGES[change], left + 28, middle + 1);
}
