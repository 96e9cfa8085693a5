// The forms of the rules that raise alerts.
import { field, h, select } from "../lib/dom.js";
import { CHANGES } from "../lib/items.js";
import { actionOptions, addButton, choiceField, entryCard, explain, numberField, placeOptions } from "./forms.js";

const KINDS = [["action", "Someone does"], ["zone", "Someone is in"], ["angle", "A joint bends"], ["item", "A thing is"]];

export function ruleForms(draft) {
  const rules = draft.here("rules"), zones = draft.here("zones").map(({ key }) => key);
  const { actions, angles } = draft.setup;
  const firsts = { action: { action: actions[0] }, zone: { zone: zones[0] }, angle: { angle: angles[0], above: 60 }, item: { item: "taken" } };
  const options = {
    action: actionOptions(draft.setup), zone: zones, angle: angles.map((name) => [name, name.replaceAll("_", " ")]),
    item: Object.entries(CHANGES),
  };
  const isOffered = (kind) => (kind === "item" ? draft.seesItems : options[kind].length > 0);

  function form(rule) {
    const [kind] = KINDS.find(([key]) => key in rule), bins = placeOptions(draft, "bins", rule.bin);
    const choices = kind === "zone" ? placeOptions(draft, "zones", rule.zone) : options[kind];
    function change(to) {
      for (const key of ["action", "zone", "angle", "above", "below", "item", "bin"]) delete rule[key];
      if (to === "item") delete rule.longer;
      Object.assign(rule, firsts[to]);
      draft.changed(true);
    }
    const number = (key, label, more) => numberField(draft, rule, key, label, more);
    return entryCard(draft, "rules", rule,
      h("div", { class: "fields" },
        field("When", select(KINDS.filter(([key]) => key === kind || isOffered(key)), kind, change)),
        choiceField(draft, rule, kind, { action: "Action", zone: "Zone", angle: "Angle", item: "Taken or put" }[kind], choices),
        kind === "item" && bins.length > 0 && choiceField(draft, rule, "bin", "In bin", [["", "Anywhere"], ...bins]),
        kind === "angle" && [number("above", "Above (°)"), number("below", "Below (°)")]),
      h("div", { class: "fields three" },
        kind !== "item" && number("longer", "For over (s)", { min: 0, placeholder: "At once" }),
        number("over", "Over (times)", { min: 0, step: 1, placeholder: "Each time" }),
        number("within", "Within (s)", { min: 0 })));
  }
  return [
    !rules.length && explain("A rule raises an alert on the floor: for an action, a zone, a posture or a thing that is taken or put down; at once, after a time, or when it happens too often."),
    rules.map(form),
    h("div", { class: "row" }, addButton("Add a rule", () => draft.add("rules", "rule", firsts[zones.length ? "zone" : "action"]))),
  ];
}
