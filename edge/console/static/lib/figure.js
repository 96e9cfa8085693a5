// A person's standard joints and hands as a stick figure. A joint that was not seen is null.
import { begin, line, themed } from "./canvas.js";

export const PELVIS = 0, NECK = 1, HEAD = 2, WRISTS = [5, 8];
const ANKLES = [11, 14];
export const BONES = [
  [1, 6, "right"], [6, 7, "right"], [7, 8, "right"], [0, 12, "right"], [12, 13, "right"], [13, 14, "right"],
  [0, 1, "spine"], [1, 2, "spine"],
  [1, 3, "left"], [3, 4, "left"], [4, 5, "left"], [0, 9, "left"], [9, 10, "left"], [10, 11, "left"],
];
// The wrist is point 0, and each finger has four more from its base to its tip, the thumb first.
export const HAND_BONES = [
  [0, 1], [0, 5], [5, 9], [9, 13], [13, 17], [0, 17],
  ...[1, 5, 9, 13, 17].flatMap((base) => [0, 1, 2].map((step) => [base + step, base + step + 1])),
];
const TILT = 0.22; // radians by which the room is seen from above
const LEAST_HAND = 0.17; // the radius of a hand with no body, as a share of the canvas's width
const TALL = 2.35; // metres in view

/** `points` are in the canvas's pixels. */
export function drawBones(pen, points, width, colourOf = themed) {
  for (const [from, to, side] of BONES) {
    if (points[from] && points[to]) line(pen, points[from], points[to], colourOf(side), width);
  }
}

/** The middle of the points that were seen, and how far the furthest is from it. */
function extentOf(points) {
  const seen = points.filter(Boolean), middle = [0, 1].map((axis) => seen.reduce((sum, point) => sum + point[axis], 0) / seen.length);
  return { middle, radius: Math.max(...seen.map(([x, y]) => Math.hypot(x - middle[0], y - middle[1])), 1) };
}

/** A hand whose fingers were not `measured` is a ring at its rough place. */
export function drawHand(pen, points, measured, width, colour) {
  if (measured) {
    for (const [from, to] of HAND_BONES) if (points[from] && points[to]) line(pen, points[from], points[to], colour, width);
  } else if (points.some(Boolean)) {
    const { middle, radius } = extentOf(points);
    [pen.strokeStyle, pen.lineWidth] = [colour, width];
    pen.beginPath();
    pen.arc(...middle, Math.max(radius / 2, 4), 0, 7);
    pen.stroke();
  }
}

/** Hands with no body, at their places in a small frame that stands for their camera's picture. A small one is enlarged. */
export function drawHandsAlone(canvas, hands) {
  const { pen, width, height } = begin(canvas), [across, down] = (canvas.pictureSize = hands[0]?.size ?? canvas.pictureSize ?? [4, 3]);
  const scale = Math.min(width / across, height / down), [wide, tall] = [across * scale, down * scale];
  const [left, top] = [(width - wide) / 2, (height - tall) / 2];
  pen.save();
  pen.beginPath();
  pen.roundRect(left, top, wide, tall, 8);
  pen.fillStyle = themed("ground");
  pen.fill();
  pen.clip();
  for (const { pixels, measured, side } of hands.filter(({ camera }) => camera === hands[0].camera)) {
    const points = pixels.map((point) => point && [left + point[0] * wide, top + point[1] * tall]);
    const { middle, radius } = extentOf(points), zoom = Math.max((LEAST_HAND * width) / radius, 1);
    const enlarged = points.map((point) => point?.map((value, axis) => middle[axis] + zoom * (value - middle[axis])));
    drawHand(pen, enlarged, measured, width / 60, themed(side));
  }
  pen.restore();
}

export const middleOf = (joints) => joints[PELVIS] ?? joints[NECK] ?? joints.find(Boolean);

/** In metres, on a floor whose squares show that they move, and seen from the angle `turn`. */
export function drawFigure(canvas, joints, hands, turn = 0.45) {
  const { pen, width, height } = begin(canvas), middle = joints && middleOf(joints);
  if (!middle) return;
  const ankles = ANKLES.filter((index) => joints[index]).map((index) => joints[index][2] - 0.08);
  const floor = ankles.length ? Math.min(...ankles) : middle[2] - (joints[PELVIS] ? 0.95 : 1.45);
  const scale = Math.min(height / TALL, width / 1.55);
  function project([x, y, z]) {
    const [dx, dy] = [x - middle[0], y - middle[1]];
    const across = dx * Math.cos(turn) + dy * Math.sin(turn), away = dy * Math.cos(turn) - dx * Math.sin(turn);
    return [width / 2 + scale * across, height / 2 + scale * (0.98 - (z - floor) - away * TILT)];
  }
  pen.save();
  pen.beginPath();
  pen.ellipse(...project([middle[0], middle[1], floor]), 0.74 * scale, 0.74 * scale * TILT, 0, 0, 7);
  pen.fillStyle = themed("ground");
  pen.fill();
  pen.clip();
  const [x, y] = middle.map((value) => Math.round(value * 2) / 2);
  for (let step = -1; step <= 1; step += 0.5) {
    line(pen, project([x + step, y - 2, floor]), project([x + step, y + 2, floor]), themed("line-strong"));
    line(pen, project([x - 2, y + step, floor]), project([x + 2, y + step, floor]), themed("line-strong"));
  }
  pen.restore();
  const points = joints.map((joint) => joint && project(joint));
  drawBones(pen, points, Math.max(0.055 * scale, 2));
  for (const side of ["left", "right"]) {
    const hand = hands.find((one) => one.side === side && one.xyz); // a station has it from each camera
    if (hand) drawHand(pen, hand.xyz.map((point) => point && project(point)), hand.measured, Math.max(0.012 * scale, 1), themed(side));
  }
  if (points[HEAD]) {
    pen.beginPath();
    pen.arc(...points[HEAD], 0.1 * scale, 0, 7);
    pen.fillStyle = themed("spine");
    pen.fill();
  }
}
