// The bar at the top: the tabs, the pipeline's state, the theme, and signing out.
import { send, session } from "./lib/api.js";
import { button, fill, h, icon, redraw } from "./lib/dom.js";
import { onPulse } from "./lib/pulse.js";

const TABS = { floor: "Floor", study: "Study", setup: "Set-up", review: "Review", teach: "Teach" };
const STATES = {
  live: ["good", "Live"],
  starting: ["warn", "Starting"],
  down: ["bad", "Pipeline down"],
  unreachable: ["bad", "No connection"],
};

export function showBar(bar) {
  const state = h("a", { class: "pipeline-state", href: "#/floor", role: "status" });
  const tabs = Object.entries(TABS).map(([name, title]) =>
    h("a", { href: `#/${name}`, "data-tab": name }, icon(name), title));
  fill(bar,
    h("div", { class: "brand" },
      h("img", { src: "/static/icon.svg", alt: "" }), h("b", {}, "edge"), h("span", {}, session.site)),
    session.role && h("nav", { "aria-label": "Pages" }, tabs),
    h("div", { class: "row end" },
      state,
      session.role === "watch" && h("a", { class: "button", href: "#/sign-in" }, "Sign in to edit"),
      session.role && button("Sign out", signOut, { class: "quiet sign-out" }),
      button(icon("theme"), switchTheme, { class: "quiet square", "aria-label": "Light or dark" })));
  onPulse((floor) => {
    const alerts = floor.stations.reduce((sum, station) => sum + station.unacknowledged, 0);
    redraw(state, [floor.state, floor.model, alerts], () => {
      const [tone, text] = STATES[floor.state];
      return [
        alerts > 0 && h("span", { class: "chip bad solid" }, icon("alert"), alerts),
        h("span", { class: `chip dot ${tone}` }, text,
          floor.state === "live" && h("span", { class: "model" }, floor.model)),
      ];
    });
  });
}

export function markTab(page) {
  const [name] = page.split("/");
  document.title = `${TABS[name] ?? "Sign in"} · edge`;
  for (const tab of document.querySelectorAll("[data-tab]")) {
    tab.setAttribute("aria-current", tab.dataset.tab === name ? "page" : "false");
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
  dispatchEvent(new Event("theme"));
}

async function signOut() {
  await send("DELETE", "/api/session");
  location.reload();
}
