// The signal plan that is advised, beside the one that is running.

import { element, text } from "../dom.js";
import { moment, percent } from "../format.js";

const WHY_NO_MODES_PLAN = {
  no_plan: "no plan for this mode",
  no_mode: "no known mode",
  low_confidence: "the mode is unsure",
  low_coverage: "too few detectors",
};

export function whyAdvised({ reason, expires_at }, time) {
  const until = expires_at && `until ${moment(expires_at, time ?? expires_at)}`;
  if (reason === "held") return `held ${until}`;
  return WHY_NO_MODES_PLAN[reason] ?? (until || "in this mode");
}

export function plans(own, time) {
  if (!own) return null;
  const { running, running_share: share, advised, mode, reason } = own;
  const row = (kind, term, plan, aside) =>
    element(`p.${kind}`, element("span", term), element("b", plan && text(plan)), element("small", aside));
  const why = whyAdvised(own, time);
  const where = share === null ? "by the timetable" : share < 1 ? `at ${percent(share)} of signals` : "";
  return [
    advised && !(reason === "no_plan" && advised === running)
      ? row("advisory", mode ? "Advised plan" : "Timetable's plan", advised, why)
      : reason !== "no_plan" && row("running", "No advice", null, why),
    running && row(advised && advised !== running ? "running.differs" : "running", "Running plan", running, where),
  ];
}
