// Signs in, and shows the page that the address names.
import { get, session } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { startPulse } from "./lib/pulse.js";
import { empty, failure, loading, toast } from "./lib/states.js";
import { markTab, showBar } from "./bar.js";
import { signInAgain } from "./sign_in.js";
import { unappliedNotice } from "./unapplied.js";

// Each page's module, which is loaded when it is first shown, and its function.
const PAGES = {
  floor: ["./floor/page.js", "showFloor"],
  study: ["./study/page.js", "showStudies"],
  "study/open": ["./study/open.js", "showStudy"],
  setup: ["./setup/page.js", "showSetup"],
  review: ["./review/page.js", "showReview"],
  "review/take": ["./review/open.js", "showTake"],
  "review/moment": ["./review/open.js", "showMoment"],
  teach: ["./teach/page.js", "showTeach"],
  "sign-in": ["./sign_in.js", "showSignIn"],
};
// The key of the config whose entries a page calls in use.
const IN_USE = new Map([["study", "procedures"], ["study/open", "procedures"], ["teach", "model"]]);
const page = document.getElementById("page");
let leaving = new AbortController();

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const name = session.role ? path || "floor" : "sign-in";
  const root = h("div", { class: `page page-${name.replace("/", "-")}` }, loading());
  fill(page, IN_USE.has(name) && unappliedNotice(IN_USE.get(name), signal), root);
  markTab(name);
  if (!Object.hasOwn(PAGES, name)) {
    return fill(root, empty("There is no such page", "", h("a", { href: "#/floor" }, "Go to the floor")));
  }
  try {
    const [file, show] = PAGES[name], module = await import(file);
    signal.throwIfAborted();
    await module[show](root, Object.fromEntries(new URLSearchParams(query)), signal);
  } catch (error) {
    if (!signal.aborted) fill(root, failure(error, error.status === undefined ? () => location.reload() : route));
  }
}

async function start() {
  try {
    Object.assign(session, await get("/api/session"), { renew: signInAgain });
  } catch (error) {
    return fill(page, failure(error, start));
  }
  document.body.dataset.role = session.role ?? "";
  showBar(document.getElementById("bar"));
  if (session.role) startPulse();
  addEventListener("hashchange", route);
  route();
}

addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name === "AbortError") return event.preventDefault();
  toast(event.reason?.message ?? String(event.reason), "bad");
  if (event.reason?.status !== undefined) event.preventDefault();
});
start();
