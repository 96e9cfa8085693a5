// @ts-check
// The tabs and the theme, as in the console. The page is drawn again at each `redraw` event.
import { byId, page } from "./dom.js";

const root = document.documentElement;
let screenTheme = root.dataset.theme ?? "light"; // theme.js fails in a frame that is allowed no storage
root.dataset.theme = screenTheme;

export const currentTab = () => /** @type {HTMLElement} */ (document.querySelector(".tab.current")).id;

/** @param {string} name */
export function openTab(name) {
  if (name === currentTab()) return;
  history.pushState(null, "", `#/${name}`);
  showTab();
}

function showTab() {
  const tabs = [...document.querySelectorAll(".tab")];
  const current = tabs.find((tab) => location.hash === `#/${tab.id}`) ?? tabs[0];
  for (const tab of tabs) {
    tab.classList.toggle("current", tab === current);
    document.querySelector(`[data-tab=${tab.id}]`)?.setAttribute("aria-current", tab === current ? "page" : "false");
  }
  scrollTo(0, 0);
  dispatchEvent(new Event("redraw"));
}

/**
 * Paper has the light theme. A canvas must be drawn in it, so no style sheet can see to that.
 * @param {boolean} isPrinting
 */
function setPrinting(isPrinting) {
  if (isPrinting === page.isPrinting) return;
  page.isPrinting = isPrinting;
  root.dataset.theme = isPrinting ? "light" : screenTheme;
  dispatchEvent(new Event("redraw"));
}

addEventListener("theme", () => {
  screenTheme = root.dataset.theme ?? screenTheme;
  if (page.isPrinting) root.dataset.theme = "light";
  dispatchEvent(new Event("redraw"));
});
byId("theme").onclick = () => {
  const theme = screenTheme === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  dispatchEvent(new Event("theme"));
  localStorage.setItem("theme", theme);
};
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").onchange = ({ matches }) => setPrinting(matches);
addEventListener("hashchange", showTab);
showTab();
