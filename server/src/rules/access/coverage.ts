// How much of a kernel the access rules could see, so that silence is not taken for a clean bill.
import type { Untraced } from "../../read/access/trace";
import { groupBy } from "../../read/collections";
import { shortName } from "../../read/symbols";
import type { Facts, Instance } from "../facts";
import { counted } from "../wording";
import { measuredIn } from "./measures";
import { type UserLine, userLines } from "./places";
import { searchRaces } from "./races";
import { type Subject, subjectOf } from "./subjects";

/** The loads, or the stores, of one array on one line. */
export interface Site extends UserLine {
  isKnown: boolean;
}

/** A site is known if any copy of it is: an unrolled loop's last iterations seldom are. */
export function accessSites(subject: Subject): Site[] {
  const copies = subject.runs
    .flatMap((run) => [...measuredIn(subject, run).outcomes])
    .flatMap(([access, outcome]) => {
      const [at] = userLines(subject, access);
      if (!at || outcome === "idle" || access.base?.name.startsWith("__cudart")) return [];
      return [
        { ...at, isKnown: outcome !== "unknown", key: [at.source.file, at.line, access.kind, access.base?.id].join() },
      ];
    });
  return [...groupBy(copies, ({ key }) => key).values()].map(
    (group) => group.find(({ isKnown }) => isKnown) ?? group[0],
  );
}

const REASONS: Record<Untraced | "cut-short", string> = {
  "too-large": "is too large to analyse for races, bank conflicts, coalescing and local memory",
  "too-tangled":
    "jumps in ways that can't be followed, so it was not analysed for races, bank conflicts, coalescing and local memory",
  "cut-short": "is too large to analyse in full for races, bank conflicts and coalescing",
};

/** Completes "The kernel…". Undefined for one that was analysed in full. */
export function shortfallOf(facts: Facts, instance: Instance): string | undefined {
  const subject = subjectOf(facts, instance);
  if (typeof subject !== "object") return subject && REASONS[subject];
  const isCutShort = subject.runs.some(
    (run) => measuredIn(subject, run).isCutShort || searchRaces(subject, run).isCutShort,
  );
  return isCutShort ? REASONS["cut-short"] : undefined;
}

/** One sentence for each reason that kernels of this file were not analysed. */
export function accessNotes(facts: Facts): string[] {
  const byReason = groupBy(facts.instances, (instance) => shortfallOf(facts, instance));
  return [...byReason].flatMap(([reason, [first, ...others]]) => {
    const alike = others.length > 0 ? `, like ${counted(others.length, "other instance")},` : "";
    return reason ? `${shortName(first.name)}${alike} ${reason}.` : [];
  });
}
