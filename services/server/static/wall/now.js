// The headline: the mode, whether it is usual, how sure that is, what to do, and why it changed.

import { byId, element, note, show, text } from "../dom.js";
import {
  amount,
  chance,
  clock,
  duration,
  figure,
  moment,
  percent,
  seconds,
  weekday,
} from "../format.js";
import { state } from "../freshness.js";
import { NO_MODE, badge, colourOf, inHindsight, label, nameOf } from "../mode.js";
import { addressOf } from "../route.js";
import { scopeName, site, verdictIn } from "../site.js";
import { plans } from "./plans.js";
import { detectorRow, whyUnusual } from "./rows.js";

const UNRECORDED = "No mode was announced or learned here for this time.";
const OTHER_DETECTORS =
  "Detectors are reporting, but the modes have yet to be learned from them. That happens by itself.";
const ENOUGH_COVERAGE = 0.25; // for a mode, as in the engine
const NOT_NOW = {
  finished: "At the end",
  behind: "Last known",
  disconnected: "Last known",
  refused: "Last known",
};
const [MEDIUM_NAME, LONG_NAME] = [16, 32]; // characters, beyond which the headline is set smaller

export function drawNow(view) {
  const verdict = view.place
    ? stateOf(view)
    : (verdictIn(view.scene, view.scope) ?? { mode: "no_data" });
  show("crumbs", crumbs(view));
  byId("now").style.setProperty("--mode", colourOf(verdict?.mode));
  const instead = notShown(view);
  if (instead) {
    byId("now").style.setProperty("--mode", colourOf("no_data"));
    byId("mode").dataset.length = "medium";
    return [show("mode", text(instead[0])), show("facts", note(instead[1]))];
  }
  if (!verdict) return [show("mode"), show("facts")];
  if (view.past && !verdict.since)
    return [show("mode", "Not recorded"), show("facts", note(UNRECORDED))];
  const name = nameOf(verdict.mode);
  byId("mode").dataset.length =
    name.length > LONG_NAME ? "long" : name.length > MEDIUM_NAME ? "medium" : "short";
  show("mode", badge(verdict.mode), text(name));
  const change = !view.place && !(verdict.mode in NO_MODE) && view.scene.changes[view.scope];
  show(
    "facts",
    verdict.mode in NO_MODE ? note(meaning(verdict)) : !view.place && normality(view, verdict),
    facts(verdict, view.scene.time),
    !view.past && !view.place && !view.zone && site.status.window && openWindow(site.status.window),
    !view.place && plans(view.scene.plans[view.scope], view.scene.time),
    change?.drivers?.some(visible) && why(change),
  );
}

/** A headline and its reason, if what the address asks for cannot be shown. */
function notShown({ failure, missing, past }) {
  if (failure) return ["Not available", `That time could not be loaded: ${failure}. Trying again…`];
  const why = "It may have ended, or have another id. The rest of this page shows the whole network.";
  return missing && [`No ${missing} ${past ? "then" : "now"}`, why];
}

function meaning({ mode, coverage }) {
  if (!site.status.time) return "No tick of readings is complete yet.";
  return mode === "no_data" && coverage >= ENOUGH_COVERAGE ? OTHER_DETECTORS : NO_MODE[mode].meaning;
}

/** An intersection's, from its day. */
function stateOf({ day, scene, moment: present, place, past }) {
  if (!day) return null;
  const stay = site.status.stale && !past ? null : stayAt(day.stays, scene.time);
  const heard = place.ways.filter((way) => (present?.values[way.column] ?? null) !== null);
  const coverage = heard.length / place.ways.length;
  const { mode = "no_data", start: since, source } = stay ?? {};
  return { mode, since, source, confidence: null, coverage };
}

function stayAt(stays, time) {
  const at = seconds(time);
  return stays.find(({ start, end }) => seconds(start) <= at && (!end || at < seconds(end)));
}

function crumbs({ zone, place, past, scene }) {
  const steps = [
    ["Network", {}],
    zone && [`${zone} ${scopeName(zone)}`, { zone }],
    place && [place.name, { intersection: place.id }],
  ].filter(Boolean);
  const links = steps.map(([name, focus], n) =>
    element("a", { href: addressOf(focus), "aria-current": n === steps.length - 1 }, text(name)),
  );
  const when = past ? `At ${moment(scene.time)}` : NOT_NOW[state()];
  return [when && element("mark", when), links];
}

function normality({ scene, scope, day }, verdict) {
  const episode = scene.unusual.find((unusual) => unusual.scope === scope);
  if (episode)
    return element("p.normality.odd", element("i.sign.unusual"), `Unusual: ${whyUnusual(episode)}`);
  if (!day) return element("p.normality", "\u00a0");
  const usual = day.usual?.days > 0 && stayAt(day.usual.stays, scene.time);
  const when = `a ${day.usual?.holiday ? "holiday" : weekday(scene.time)} at ${clock(scene.time)}`;
  if (!usual) return element("p.normality", "Too few days yet to say what is usual");
  if (usual.mode === verdict.mode)
    return element("p.normality.normal", element("i.sign.over"), `Usual for ${when}`);
  return element("p.normality", element("span", "More often ", text(usual.name), ` on ${when}`));
}

function facts({ mode, source, since, confidence, coverage }, time) {
  const lasted_s = seconds(time) - seconds(since);
  const fact = (term, value) => element("div", element("dt", term), element("dd", value));
  return element(
    "dl.facts",
    since && time && fact("Since", moment(since, time)),
    lasted_s >= 60 && fact("For", duration(lasted_s)),
    confidence !== null && fact("Confidence", chance(confidence)),
    inHindsight({ mode, source }) && fact("Found", "In hindsight"),
    fact("Coverage", percent(coverage)),
  );
}

/** A short window means that traffic is changing. */
function openWindow({ length_s, mu, sigma, delta, tau }) {
  const feature = (symbol, title, value) => element("span", { title }, element("i", symbol), value);
  const signed = delta === null ? "–" : `${delta < 0 ? "−" : "+"}${Math.abs(delta).toFixed(1)}/min`;
  return element(
    "p.window",
    feature("Window", "It grows while traffic is steady", duration(length_s)),
    feature("μ", "The mean of an approach", amount(mu)),
    feature("σ", "How far it swings", amount(sigma)),
    feature("δ", "Its trend", signed),
    feature("τ", "How like the last tick each is, from −1 to 1", tau?.toFixed(2) ?? "–"),
  );
}

/** "1 → 1 m" would explain nothing. */
const visible = ({ before, after, measure }) => figure(before, measure) !== figure(after, measure);

function why({ previous, drivers }) {
  const from = previous && element("span.aside", "from", label(previous.mode));
  const rows = drivers.filter(visible).map((driver) =>
    detectorRow(
      driver,
      element("small", `${figure(driver.before, driver.measure)} → `),
      amount(driver.after, driver.measure),
      driver.now != null && element("small.typical", `${figure(driver.now, driver.measure)} at the change`),
    ),
  );
  return element("div.why", element("header", element("h2", "Why it changed"), from), rows);
}
