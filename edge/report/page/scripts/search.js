// @ts-check
// What the search field finds. A slash parts terms that must all be found, as in `bench/12`.
import { page } from "./dom.js";

/**
 * So that `pick_high`, "pick high" and "Pick, high" are alike.
 * @param {string} text
 */
const plain = (text) =>
  text
    .toLowerCase()
    .replace(/[\s_,]+/g, " ")
    .trim();

export const searchTerms = () => page.search.value.split("/").map(plain).filter(Boolean);

/** @type {(text: string, term: string) => boolean} */
export const hasTerm = (text, term) => plain(text).includes(term);

/** @type {(texts: string[], terms: string[]) => boolean} */
export const hasTerms = (texts, terms) => terms.every((term) => texts.some((text) => hasTerm(text, term)));
