// What the access rules look at: each of the user's instances, with its trace and the ways it is launched.
import { WARP_THREADS } from "../../gpu/limits";
import { type Shape, UNKNOWN_SIZES } from "../../read/access/shape";
import type { Trace, Untraced } from "../../read/access/trace";
import { type Traced, tracedOf } from "../../read/access/traced";
import { distinct, groupBy, memoize } from "../../read/collections";
import type { Place } from "../../read/place";
import type { Facts, Instance } from "../facts";
import type { Launch } from "../launch/facts";
import { launchesOf, leastVolumeOf } from "../launch/fit";

export interface Subject extends Traced {
  facts: Facts;
  instance: Instance;
  runs: Run[];
}

export interface Run {
  shape: Shape;
  /** Absent where none is in view. */
  launch?: Launch;
  /** Where the block's size comes from. `any`: its x size is taken to be a multiple of 32. */
  blockFrom: "launch" | "bounds" | "any";
}

/** Different shapes that are tried for one instance. */
const MAX_RUNS = 4;

/** Undefined for a library's kernel. */
export const ownTraceOf = ({ ptx, isTarget }: Facts, { entry, kernel }: Instance): Traced | Untraced | undefined =>
  ptx && entry && isTarget && !kernel.broughtInAt ? tracedOf(ptx, entry) : undefined;

const subjectsIn = memoize((facts: Facts) =>
  memoize((instance: Instance): Subject | Untraced | undefined => {
    const traced = ownTraceOf(facts, instance);
    if (typeof traced !== "object") return traced;
    const { trace, symbolOf, linesOf } = traced;
    return { facts, instance, trace, symbolOf, linesOf, runs: runsOf(facts, instance, trace) };
  }),
);

/** Undefined until launches are known: a finding would only come and go. */
export const subjectOf = (facts: Facts, instance: Instance): Subject | Untraced | undefined =>
  facts.host.state === "pending" ? undefined : subjectsIn(facts)(instance);

export const subjectsOf = memoize((facts: Facts): Subject[] =>
  facts.instances.map((instance) => subjectOf(facts, instance)).filter((subject) => typeof subject === "object"),
);

function runsOf(facts: Facts, instance: Instance, trace: Trace): Run[] {
  const bound = instance.entry?.maxThreads;
  const isFlat = !trace.specials.has("%tid.y") && !trace.specials.has("%tid.z");
  const toRun = (launch?: Launch): Run => {
    const { grid = UNKNOWN_SIZES, block = UNKNOWN_SIZES } = launch ?? {};
    if (launch && block[0] !== null) return { shape: { grid, block }, launch, blockFrom: "launch" };
    if (bound && (isFlat || bound < WARP_THREADS)) {
      return { shape: { grid, block: [bound, 1, 1] }, launch, blockFrom: "bounds" };
    }
    return { shape: { grid, block }, launch, blockFrom: "any" };
  };
  // A launch that can't run accesses nothing.
  const canRun = ({ grid, block }: Launch): boolean =>
    !grid.includes(0) && !block.includes(0) && leastVolumeOf(block) <= (facts.limits?.threadsPerBlock ?? 1024);
  const launches = launchesOf(facts, instance);
  const runs = launches.length > 0 ? launches.filter(canRun).map(toRun) : [toRun()];
  return distinct(runs, ({ shape }) => shape).slice(0, MAX_RUNS);
}

/** Unrolled copies and template instances make one finding a line. */
export const byLine = <Item extends { place: Place }>(items: Item[]): [Item, ...Item[]][] => [
  ...groupBy(items, ({ place }) => `${place.file}:${place.line}`).values(),
];
