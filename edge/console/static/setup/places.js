// The forms of zones and bins, which also place them with no pointer.
import { pause } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { middleOf, WRISTS } from "../lib/figure.js";
import { round } from "../lib/format.js";
import { toast } from "../lib/states.js";
import { addButton, entryCard, explain } from "./forms.js";
import { BIN_HEIGHTS } from "./pointer.js";

const IN_ROOM = { axes: ["X", "Y", "Height"], unit: "m" };
const IN_PICTURE = { axes: ["Across", "Down"], unit: "0 to 1", min: 0, max: 1 };
const MIDDLE_OF_PICTURE = [[0.4, 0.4], [0.6, 0.6]];
const COUNTDOWN = 5; // seconds in which to walk to the bin

export function placeForms(draft, board, signal) {
  const [zones, bins] = [draft.here("zones"), draft.here("bins")];
  const square = (half, heights = []) =>
    [-half, half].map((side, end) => [...board.plan.middle.map((value) => round(value + side)), ...heights.slice(end, end + 1)]);
  const newBin = () => (board.view.hasColour ? board.pictureBin(structuredClone(MIDDLE_OF_PICTURE)) : { box: square(0.12, BIN_HEIGHTS) });
  const boxForm = (bin) => [
    coordinates(draft, "box", bin.box, IN_ROOM),
    button("Put it at the outstretched hand", (event) => putAtHand(draft, board, bin, event.currentTarget, signal), { class: "edits" }),
  ];
  function pictureForm(bin) {
    const camera = bin.camera ?? draft.station;
    return [
      coordinates(draft, "picture", bin.picture, IN_PICTURE),
      board.cameras.includes(camera) &&
        button(`Show it in the picture${bin.camera ? ` of ${draft.nameOf("sources", camera)}` : ""}`, () => void board.show(camera), { class: "edits" }),
    ];
  }
  return [
    !zones.length && !bins.length && explain(
      "A zone is an area of the floor, such as one to keep out of. A bin is a place that a hand reaches into. " +
      `Draw them on the plan${board.cameras.length ? " or in the picture, which is best for a bin" : ""}; neither needs any training.`),
    zones.map((zone) => zoneCard(draft, zone, zones)),
    bins.map((bin) => entryCard(draft, "bins", bin, bin.picture ? pictureForm(bin) : boxForm(bin))),
    h("div", { class: "row" },
      addButton("Add a zone", () => draft.add("zones", "zone", { rectangle: square(0.5) })),
      addButton("Add a bin", () => draft.add("bins", "bin", newBin()))),
  ];
}

function zoneCard(draft, zone, zones) {
  const note = h("small", {}, "Another area has this name, so they count as one zone.");
  const showNote = () => (note.hidden = !zones.some((other) => other !== zone && other.name === zone.name));
  const card = entryCard(draft, "zones", zone, note, coordinates(draft, "corners", zone.rectangle ?? zone.polygon, IN_ROOM, Boolean(zone.polygon)));
  for (const event of ["input", "focusin"]) card.addEventListener(event, showNote);
  showNote();
  return card;
}

function coordinates(draft, key, points, { axes, unit, min, max }, isPolygon = false) {
  const name = (index) => (isPolygon ? `Corner ${index + 1}` : ["From", "To"][index]);
  return h("div", { class: "coordinates", style: { "--axes": points[0].length } },
    h("span"), points[0].map((_, axis) => h("span", {}, `${axes[axis]} (${unit})`)),
    points.map((point, index) => [h("span", {}, name(index)), point.map((value, axis) => h("input", {
      type: "number", step: "any", min, max, value, required: true, "aria-label": `${name(index)} ${axes[axis]}`, "data-field": `${key}.${index}.${axis}`,
      oninput: ({ target }) => target.value !== "" && draft.set(point, axis, Number(target.value)),
    }))]));
}

async function putAtHand(draft, board, bin, control, signal) {
  const label = control.textContent;
  for (let left = COUNTDOWN; left > 0; left--) {
    control.textContent = `Hold a hand in the bin: ${left}`;
    await pause(1000, signal);
  }
  control.textContent = label;
  const [furthest] = board.people.flatMap(({ joints }) => WRISTS.filter((index) => joints[index]).map((index) => {
    const [wrist, middle] = [joints[index], middleOf(joints)];
    return { wrist, out: Math.hypot(wrist[0] - middle[0], wrist[1] - middle[1]) };
  })).sort((one, other) => other.out - one.out);
  if (!furthest) return toast("No hand is in view. The pipeline must run, with someone at this station.", "warn");
  const halves = bin.box[0].map((value, axis) => Math.abs(bin.box[1][axis] - value) / 2);
  bin.box = [-1, 1].map((side) => furthest.wrist.map((value, axis) => round(value + side * halves[axis])));
  draft.changed(true);
}
