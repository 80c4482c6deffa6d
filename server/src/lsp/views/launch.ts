import { basename } from "node:path";
import { escapeMarkdown, prose } from "../../analysis/markdown";
import type { Analysis } from "../../analysis/types";
import { targetLabel } from "../../gpu/target";
import { groupBy, memoize } from "../../read/collections";
import { contains, type Place, type Point, placeKey } from "../../read/place";
import { writtenLaunches } from "../../read/source/launches";
import { offsetAt } from "../../read/source/source";
import { tokensOf } from "../../read/source/tokens";
import type { LaunchFacts } from "../../rules/launch/facts";
import { launchesOf } from "../../rules/launch/fit";
import { counted, sentences } from "../../rules/wording";
import type { Compiled, View } from "../view";
import { type Case, detailsOf, labelOf, titleOf, worstFirst } from "./launch-text";

const MAX_LISTED = 8;

interface Site {
  place: Place;
  /** The worst of all its instances, callers and targets. */
  worst: Case;
  others: Case[];
}

function sitesOf(cases: Case[]): Site[] {
  return [...groupBy(cases, ({ launch }) => placeKey(launch.place)).values()].map((here) => {
    const [worst = here[0], ...others] = worstFirst(here);
    return { place: worst.launch.place, worst, others };
  });
}

const sitesIn = memoize(({ facts: all }: Analysis): Site[] =>
  sitesOf(
    all
      .filter(({ isTarget, code }) => isTarget && code)
      .flatMap((facts) => facts.host.launches.map((launch) => ({ facts, launch }))),
  ),
);

/** The worst case's label, with its target if the others differ. */
function siteLabel({ worst, others }: Site): string {
  const label = labelOf(worst);
  const different = others.filter((other) => labelOf(other) !== label);
  if (different.length === 0) return label;
  const onOwnTarget = different.some(({ facts }) => facts === worst.facts);
  return onOwnTarget ? `${label} (worst of ${others.length + 1})` : `${label} on ${targetLabel(worst.facts.target)}`;
}

function bulleted<Item>(items: Item[], describe: (item: Item) => string): string {
  const rest = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  return [...items.slice(0, MAX_LISTED).map(describe), ...rest].map((line) => `- ${line}`).join("\n");
}

function siteMarkdown({ worst, others }: Site): string {
  const list = bulleted(others, (other) => `${titleOf(other)}: ${labelOf(other)}`);
  return [...detailsOf(worst), list, stateOf(worst.facts.host)].filter(Boolean).join("\n\n");
}

function stateOf({ state, reason = "" }: LaunchFacts): string {
  if (state === "pending") return "Launches are still being checked.";
  return prose(state === "checked" ? reason : `Launches were not checked: ${reason}`);
}

/** A launch that the compiler did not report must not look as if it had passed. */
function uncheckedAt({ facts: [facts] }: Analysis, point: Point) {
  const source = facts?.source(point.file);
  const written = source && writtenLaunches(source).find(({ place }) => contains(place, point));
  if (!facts || !written) return undefined;
  const why = tokensOf(source)[written.first]?.inDirective
    ? "This launch is checked where the macro is used."
    : "This launch is not checked: it is in device code, or this build never reaches it.";
  return { place: written.place, markdown: stateOf(facts.host) || why };
}

function kernelNotes(kernel: Compiled[]): string[] {
  const host = kernel[0]?.facts.host;
  if (!host) return [];
  const sites = sitesOf(
    kernel.flatMap(({ facts, instance }) => launchesOf(facts, instance).map((launch) => ({ facts, launch }))),
  ).sort((a, b) => a.place.file.localeCompare(b.place.file) || a.place.line - b.place.line);
  if (sites.length === 0) return [stateOf(host) || "No launch of it was found in this file."];
  const list = bulleted(sites, (site) =>
    escapeMarkdown(`${basename(site.place.file)}:${site.place.line}: ${siteLabel(site)}`),
  );
  return [sentences(`Launched in ${counted(sites.length, "place")}.`, stateOf(host)), list];
}

/** A hint between a launch and its semicolon would read as code. */
function withSemicolon({ place, worst }: Site): Place {
  const source = worst.facts.source(place.file);
  const next = source?.text[offsetAt(source, place.endLine, place.endColumn)];
  return next === ";" ? { ...place, endColumn: place.endColumn + 1 } : place;
}

export const launchView: View = {
  hover: ({ analysis }, point) => {
    const site = sitesIn(analysis).findLast(({ place }) => contains(place, point));
    return site ? { place: site.place, markdown: siteMarkdown(site) } : uncheckedAt(analysis, point);
  },
  inlayHints: ({ analysis, file }) =>
    sitesIn(analysis)
      .filter(({ place }) => place.file === file)
      .map((site) => ({
        place: withSemicolon(site),
        words: () => ({ label: siteLabel(site), markdown: siteMarkdown(site) }),
      })),
  kernelNotes,
};
