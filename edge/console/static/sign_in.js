// @ts-check
// Signing in: as a page of its own, or over the page that is open when a session ends.
import { get, pause, send, session } from "./lib/api.js";
import { field, fill, h } from "./lib/dom.js";
import { sentence } from "./lib/format.js";

const POLL_MS = 1000;
const PASSWORD_HINT = "One password lets you watch, and the other lets you edit too.";
const TOKEN_HINT = "Open the address that the console printed when it started, or paste it here.";

/** @param {HTMLElement} root */
export function showSignIn(root) {
  const form = signInForm("Sign in", () => {
    if (location.hash.includes("sign-in")) history.replaceState(null, "", "#/floor");
    location.reload();
  });
  fill(root, h("div", { class: "card sign-in" }, form));
  form.querySelector("input").focus();
}

/** Covers the page until there is a session again, which another tab may have opened. The page stays as it was. */
export async function signInAgain() {
  let wake = () => {};
  const dialog = h(
    "dialog",
    { class: "sign-in", oncancel: (/** @type {Event} */ event) => event.preventDefault() },
    signInForm("Sign in again", () => wake(), "You have been signed out. What you were doing is kept."),
  );
  dialog.onclose = () => dialog.isConnected && dialog.showModal(); // a second Escape cannot be prevented
  document.body.append(dialog);
  dialog.showModal();
  let role;
  while (!role) {
    await new Promise((resolve) => {
      wake = () => resolve(null);
      pause(POLL_MS).then(wake);
    });
    role = (await get("/api/session").catch(() => null))?.role;
  }
  dialog.remove();
  if (role !== session.role) location.reload(); // each page is built for one role, and keeps its unsaved edits
}

/**
 * @param {string} title
 * @param {() => void} signedIn
 * @param {string} [reason]
 */
function signInForm(title, signedIn, reason) {
  const secret = h("input", { type: "password", autocomplete: "current-password", required: true });
  const fault = h("p", { class: "fault", role: "alert" });
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const password = session.passwords ? secret.value : secret.value.replace(/.*token=(\w*).*/, "$1");
    try {
      await send("POST", "/api/session", { password });
      signedIn();
    } catch (error) {
      fault.textContent = sentence(/** @type {Error} */ (error).message);
      secret.select();
    }
  }
  return h(
    "form",
    { class: "stack", onsubmit },
    h("h1", {}, title),
    reason && h("p", {}, reason),
    h("p", { class: "muted" }, session.passwords ? PASSWORD_HINT : TOKEN_HINT),
    field(session.passwords ? "Password" : "Address or token", secret),
    fault,
    h("button", { class: "primary" }, "Sign in"),
  );
}
