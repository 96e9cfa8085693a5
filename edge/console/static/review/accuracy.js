// @ts-check
// The card that says how often the model was right at random moments, and in which recordings.
import { button, h } from "../lib/dom.js";
import { count, listed, percent } from "../lib/format.js";
import { ask } from "../lib/states.js";

const MOST_NAMED = 3; // recordings in a sentence

/**
 * @typedef {object} Score
 * @property {number} right
 * @property {number} count of the answers
 * @property {number} skipped
 * @property {number} left_out answers in recordings that can no longer be sampled
 * @property {[number, number] | null} interval
 * @property {string[]} covered the recordings that its moments are drawn from
 */

/**
 * @typedef {object} Questions
 * @property {unknown[]} waiting
 * @property {string[]} uncovered the recordings that could be sampled too
 * @property {boolean} is_ready whether the model in use has been through all that are covered
 * @property {Score[]} earlier
 * @property {number} fewest
 * @property {number} batch
 */

/** @typedef {Score & Questions} Sample */

/** @param {string[]} titles */
function named(titles) {
  if (titles.length <= MOST_NAMED) return listed(titles);
  return h("span", { title: titles.join("\n") }, count(titles.length, "recording"));
}

/** @param {Score} score */
const tally = (score) => [
  `right at ${score.right} of ${count(score.count, "random moment")} in `,
  named(score.covered),
];

/** @param {Score} score */
function figure({ right, count, interval }) {
  if (!interval) return null;
  const [share, low, high] = [right / count, ...interval].map(percent);
  return [
    h("div", { class: "row baseline" }, h("b", { class: "figure" }, share), `95% interval: ${low} to ${high}`),
    h("div", { class: "interval", style: { "--from": low, "--to": high } }, h("i", { style: { left: share } })),
  ];
}

/**
 * @param {string} model
 * @param {Sample} sample
 */
function words(model, sample) {
  const { covered, uncovered, fewest, skipped, left_out: leftOut } = sample;
  const note = (/** @type {unknown[]} */ ...parts) => h("p", { class: "muted" }, parts);
  const invitation =
    covered.length || uncovered.length
      ? `Say what is going on at ${fewest} or more random moments, to learn how often ${model} is right.`
      : `Open a recording of real work that ${model} has not learned from. Simulated ones say nothing of this site.`;
  return [
    sample.count
      ? note(
          [`${model} was `, tally(sample), "."],
          skipped > 0 && ` Nobody could tell ${skipped} more.`,
          !sample.interval && ` Answer ${fewest - sample.count} more for a figure.`,
        )
      : note(invitation),
    covered.length > MOST_NAMED &&
      h("details", {}, h("summary", {}, "Which recordings"), note(covered.toSorted().join(", "))),
    leftOut > 0 && note(`Left out: ${count(leftOut, "answer")} in recordings that were deleted or learned from.`),
    covered.length > 0 && uncovered.length > 0 && note("The sample does not cover ", named(uncovered), "."),
    sample.earlier.map((score) => note("In an earlier sample, it is ", tally(score), ".")),
  ];
}

/**
 * @param {Sample} sample
 * @param {(narrow: boolean) => Promise<void>} draw
 */
function controls({ covered, uncovered, waiting, count: answers, batch }, draw) {
  if (!covered.length) return uncovered.length > 0 && button(`Check ${batch} random moments`, () => draw(false));
  const text = "Its moments are drawn evenly from all the recordings. The answers so far stay, as an earlier sample.";
  async function cover() {
    if (!answers || (await ask("Start a new sample?", text, "Start it"))) await draw(false);
  }
  return [
    waiting.length
      ? button(`Go on: ${waiting.length} to check`, () => draw(true), { class: "primary" })
      : button(`Narrow it with ${batch} more`, () => draw(true)),
    uncovered.length > 0 && button("Sample all the recordings", cover),
  ];
}

/**
 * @param {{ model: string, sample: Sample }} queue
 * @param {(narrow: boolean) => Promise<void>} draw goes to the next moment, and draws more if none waits
 */
export function accuracyCard({ model, sample }, draw) {
  const content = sample.is_ready
    ? [figure(sample), words(model, sample), h("div", { class: "stack edits" }, controls(sample, draw))]
    : h("p", { class: "muted" }, `The answers are compared with the guesses of ${model}, once it has made them.`);
  return h(
    "section",
    { class: "card", "aria-label": "Accuracy at this site" },
    h("header", {}, h("h2", {}, "Accuracy at this site")),
    h("div", { class: "body stack" }, content),
  );
}
