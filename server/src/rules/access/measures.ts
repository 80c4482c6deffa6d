// The cost of each access to shared or global memory, for the launches in view.
import { waysOf } from "../../read/access/costs";
import type { Access } from "../../read/access/memory";
import { type Measure, type Measured, measureRequests } from "../../read/access/requests";
import type { Trace } from "../../read/access/trace";
import { memoize, memoizeByKey } from "../../read/collections";
import type { Place } from "../../read/place";
import type { Facts } from "../facts";
import { placeOf } from "./places";
import { byLine, type Run, type Subject, subjectsOf } from "./subjects";

export interface Costly extends Measure {
  subject: Subject;
  run: Run;
  access: Access;
  place: Place;
}

const remembered = memoizeByKey<Trace, Measured>();

export function measuredIn({ facts, trace }: Subject, { shape }: Run): Measured {
  const { arch } = facts.target;
  return remembered(trace, `${shape.grid} ${shape.block} ${arch}`, () => measureRequests(trace, shape, arch));
}

export const costlyIn = memoize((subject: Subject): Costly[] =>
  subject.runs.flatMap((run) =>
    measuredIn(subject, run).costly.flatMap(([access, { request, cost, isWorstCase }]) => {
      const place = placeOf(subject, access);
      return place ? [{ request, cost, isWorstCase, subject, run, access, place }] : [];
    }),
  ),
);

/** What a launch shows comes before what holds for an assumed block. */
const rank = ({ cost, run }: Costly): number => waysOf(cost) + (run.blockFrom === "launch" ? 1000 : 0);

export const worstPerLine = (all: Costly[], space: "shared" | "global"): Costly[] =>
  byLine(all.filter(({ access }) => access.space === space)).map((group) =>
    group.reduce((worst, one) => (rank(one) > rank(worst) ? one : worst)),
  );

export const costlyAccesses = memoize((facts: Facts) => subjectsOf(facts).flatMap(costlyIn));

/** Says which block a figure holds for. */
export function blockPhrase({ shape, blockFrom }: Run): string {
  if (blockFrom === "any") return "for any block whose x size is a multiple of 32";
  const sizes = shape.block
    .slice(0, shape.block.findLastIndex((size) => size !== 1) + 1 || 1)
    .map((size) => size ?? "n");
  return `with blocks of ${sizes.join(" × ")} threads${blockFrom === "bounds" ? ", as the launch bounds say" : ""}`;
}

export const verbOf = ({ kind }: Access): string => (kind === "load" ? "read" : "write");
