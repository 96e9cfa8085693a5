// Two ways to see the room. Each takes its points (metres, Z up) to the board's pixels, and back.
import { clamp } from "../lib/format.js";

export class Plan {
  /** Frames the `points`. */
  constructor(points, width, height) {
    const [xs, ys] = [0, 1].map((axis) => (points.length ? points : [[0, 0]]).map((point) => point[axis]));
    const [left, right, near, far] = [xs, ys].flatMap((values) => [Math.min(...values), Math.max(...values)]);
    this.middle = [(left + right) / 2, (near + far) / 2];
    this.scale = Math.min(width / Math.max(right - left + 2, 5), height / Math.max(far - near + 2, 3.5));
    this.resize(width, height);
  }

  resize(width, height) {
    Object.assign(this, { width, height });
  }

  toScreen([x, y]) {
    return [this.width / 2 + (x - this.middle[0]) * this.scale, this.height / 2 - (y - this.middle[1]) * this.scale];
  }

  toPoint([x, y]) {
    return [this.middle[0] + (x - this.width / 2) / this.scale, this.middle[1] - (y - this.height / 2) / this.scale];
  }
}

const FURTHEST = 40; // metres: a point nearer the horizon is not taken

/** A camera's picture itself. Its points are from 0 to 1 across and down, and have no height. */
class Flat {
  constructor(box) {
    this.box = box;
  }

  toScreen([u, v]) {
    return [this.box.x + u * this.box.width, this.box.y + v * this.box.height];
  }

  /** A pixel beside the picture counts as on its edge. */
  toPoint([column, row]) {
    return [(column - this.box.x) / this.box.width, (row - this.box.y) / this.box.height].map((share) => clamp(share, 0, 1));
  }
}

/** The room as a camera sees it. With no `projection`, only what is in its `flat` can be drawn. */
export class Picture {
  constructor({ picture, projection, rough, has_colour: hasColour }, camera, aspect) {
    Object.assign(this, { picture, projection, rough, hasColour, camera, aspect });
  }

  resize(width, height) {
    const wide = Math.min(width, height * this.aspect), tall = wide / this.aspect;
    this.box = { x: (width - wide) / 2, y: (height - tall) / 2, width: wide, height: tall };
    this.flat = new Flat(this.box);
  }

  /** Null for a point behind the camera. */
  toScreen([x, y, z = 0]) {
    if (!this.projection) return null;
    const [u, v, depth] = this.projection.map((row) => row[0] * x + row[1] * y + row[2] * z + row[3]);
    return depth > 0.05 ? this.flat.toScreen([u / depth, v / depth]) : null;
  }

  /** Where the pixel's ray is at the height `z`, or null if it never is. */
  toPoint([column, row], z = 0) {
    if (!this.projection) return null;
    const shares = [(column - this.box.x) / this.box.width, (row - this.box.y) / this.box.height];
    const [[a, b, c], [d, e, f]] = shares.map((share, axis) => {
      const [x, y, up, rest] = this.projection[axis].map((value, index) => value - share * this.projection[2][index]);
      return [x, y, -(up * z + rest)];
    });
    const point = [(c * e - b * f) / (a * e - b * d), (a * f - c * d) / (a * e - b * d)];
    return Math.hypot(...point) < FURTHEST && this.toScreen([...point, z]) ? point : null;
  }
}
