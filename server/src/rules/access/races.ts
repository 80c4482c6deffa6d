// The races of an instance, less those that the host code has probably ruled out.
import { findRaces, type Race } from "../../read/access/races";
import { UNKNOWN_SIZES } from "../../read/access/shape";
import type { Trace } from "../../read/access/trace";
import { groupBy, memoize, memoizeByKey } from "../../read/collections";
import { placeKey } from "../../read/place";
import { offsetAt } from "../../read/source/source";
import type { Facts } from "../facts";
import type { Launch } from "../launch/facts";
import { launchesOf, volumeOf } from "../launch/fit";
import { type Run, type Subject, subjectsOf } from "./subjects";

/** `if (blocks == 1)`, `if (splits > 1)` or `if (n <= 256)`, but not `if (n <= 0)`. */
const COUNT_TEST = /\bif\s*\([^;{]*(?:(?:[=!]=|>)\s*1\b|<\s*2\b|<=\s*[^0\s])/;
const LINES_BEFORE_LAUNCH = 12;

const remembered = memoizeByKey<Trace, ReturnType<typeof findRaces>>();

export function searchRaces(
  { facts, instance, trace }: Subject,
  { shape, blockFrom, launch }: Run,
): ReturnType<typeof findRaces> {
  const hasOneBlockLaunch = launchesOf(facts, instance).some(({ grid }) => volumeOf(grid) === 1);
  // Launch bounds give only the largest block, and a smaller one may keep blocks apart.
  const block = blockFrom === "bounds" ? (launch?.block ?? UNKNOWN_SIZES) : shape.block;
  return remembered(trace, `${shape.grid} ${block} ${hasOneBlockLaunch}`, () =>
    findRaces(trace, { grid: shape.grid, block }, hasOneBlockLaunch),
  );
}

function followsCountTest(facts: Facts, { guard, place }: Launch): boolean {
  const source = guard === "condition" ? facts.source(place.file) : undefined;
  if (!source) return false;
  const start = offsetAt(source, Math.max(1, place.line - LINES_BEFORE_LAUNCH));
  return COUNT_TEST.test(source.text.slice(start, offsetAt(source, place.line, place.column)));
}

const byKernel = memoize((facts: Facts) =>
  groupBy(subjectsOf(facts), ({ instance }) => placeKey(instance.kernel.place)),
);
const mayMissLaunch = memoize(
  ({ host }: Facts) => host.state === "not-checked" || host.launches.some(({ symbol }) => !symbol),
);

const siblingVerdicts = memoizeByKey<Subject[], boolean>();

/** Whether the template has another instance for many blocks, as in `sum<UseAtomics>`. */
function hasSafeSibling({ facts, instance }: Subject, run: Run): boolean {
  const siblings = byKernel(facts).get(placeKey(instance.kernel.place)) ?? [];
  // Once for each kind of grid: to try every instance with every other's launch would take quadratic time.
  const kind = run.shape.grid.map((size) => size && Math.min(size, 2)).join();
  return siblingVerdicts(siblings, kind, () => siblings.some((one) => searchRaces(one, run).races.length === 0));
}

/** Signs that an instance whose grid is not known is only ever given one block where it matters. */
function isMeantForOneBlock(subject: Subject, run: Run): boolean {
  const { facts, instance, trace } = subject;
  if (run.launch && followsCountTest(facts, run.launch)) return true;
  // It never asks which block it is in, and its launch may be one that could not be followed.
  const isLaunchHidden = mayMissLaunch(facts) || facts.host.exposures?.get(instance.symbol) === "address";
  if (!run.launch && isLaunchHidden && ![...trace.specials].some((name) => name.startsWith("%ctaid"))) return true;
  return hasSafeSibling(subject, run);
}

export function racesIn(subject: Subject, run: Run): Race[] {
  const { races } = searchRaces(subject, run);
  return races.every(({ isCertain }) => isCertain) || !isMeantForOneBlock(subject, run)
    ? races
    : races.filter(({ isCertain }) => isCertain);
}
