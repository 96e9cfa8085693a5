// @ts-check
// Keeps an unsaved draft in the browser. A tab has its own, and a new tab takes up the latest of any.
/** @import { Entry, Setup } from "./types.js" */
import { Draft } from "./draft.js";

const MAY_HOLD_PASSWORD = /[@?=]|pass|pwd/i; // in an address

/** @type {(setup: Pick<Setup, "site">) => string} */
const keyOf = ({ site }) => `setup-draft-1/${site}`;

/** @param {Pick<Setup, "site">} setup */
export function loadDraft(setup) {
  try {
    const text = sessionStorage.getItem(keyOf(setup)) ?? localStorage.getItem(keyOf(setup));
    if (!text) return null;
    sessionStorage.setItem(keyOf(setup), text);
    const kept = JSON.parse(text);
    return new Draft(kept.setup, kept.base, kept.contents, kept.conflicts);
  } catch {
    return null; // the browser allows no storage
  }
}

/**
 * Returns whether all of the draft would outlast the page.
 * @param {Draft} draft
 */
export function storeDraft({ setup, base, contents, conflicts, isChanged }) {
  const key = keyOf(setup);
  const sources = contents.sources.map(withoutPasswords);
  try {
    if (isChanged) {
      const text = JSON.stringify({ setup, base, contents: { ...contents, sources }, conflicts });
      for (const storage of [sessionStorage, localStorage]) storage.setItem(key, text);
    } else {
      if (localStorage.getItem(key) === sessionStorage.getItem(key)) localStorage.removeItem(key);
      sessionStorage.removeItem(key);
    }
  } catch {
    return !isChanged; // the storage is full, or there is none
  }
  return sources.every((source, index) => source === contents.sources[index]);
}

/** @type {(source: Entry) => Entry} */
function withoutPasswords(source) {
  const { password, url = "", retype = [] } = source.input ?? {};
  const secret = [...(password ? ["password"] : []), ...(MAY_HOLD_PASSWORD.test(url) ? ["url"] : [])];
  if (!secret.length) return source;
  const kept = Object.entries(source.input).filter(([key]) => !secret.includes(key));
  return { ...source, input: { ...Object.fromEntries(kept), retype: [...retype, ...secret] } };
}
