// For each load and store of a kernel: the costliest request that a warp is sure to make, if that can be known.
import type { Arch } from "../../gpu/arch";
import { AXES, WARP_THREADS } from "../../gpu/limits";
import { distinct, groupBy } from "../collections";
import { contiguousIn } from "./contiguous";
import { bankCost, type Cost, type Request, SECTOR_BYTES, sectorCost, strideOf, WORD_BYTES, waysOf } from "./costs";
import { Varies } from "./expression";
import type { Access } from "./memory";
import { filled, type Shape } from "./shape";
import { resampled, sightings, type Watched } from "./sightings";
import type { Trace } from "./trace";
import { type Issued, issuedAccesses, withoutRemainder } from "./vectors";
import { Warps } from "./warps";

export interface Measure {
  request: Request;
  cost: Cost;
  /** Other warps, iterations or copies of the statement cost less. */
  isWorstCase: boolean;
}

/**
 * `unknown`: it depends on what is known only at run time. `idle`: no thread of this block makes the access.
 * `contiguous`: a warp's lanes use one address, or neighbouring ones, which costs the least there is.
 */
export type Outcome = Measure | "unknown" | "idle" | "contiguous";

export interface Measured {
  outcomes: Map<Access, Outcome>;
  /** Those that take at least twice what they need. */
  costly: [Access, Measure][];
  /** The work allowed for a kernel ran out, and the remaining accesses are unknown. */
  isCutShort: boolean;
}

const MAX_STEPS = 600_000;
/** Of an unrolled statement, at each end: a cost that grows or shrinks with the counter is at its worst there. */
const COPIES_PER_END = 6;

/** Sectors shift with alignment and with the length of rows, so they need not agree exactly; the verdict must. */
function sectorsAgree({ request, cost }: Measure, other: Request): boolean {
  const otherCost = sectorCost(other);
  if (waysOf(cost) === 1) return waysOf(otherCost) === 1 || otherCost.taken <= cost.taken + 2;
  return strideOf(other) === strideOf(request) && otherCost.taken >= 1.5 * otherCost.needed;
}

function measureIn(warps: Warps, watched: Watched, arch: Arch): Outcome {
  const { access, rest } = watched;
  const isShared = access.space === "shared";
  const seen = sightings(warps, watched);
  const costs = seen.map(({ request }) => (isShared ? bankCost(request, arch) : sectorCost(request)));
  const ways = costs.map((cost) => (cost ? waysOf(cost) : 0));
  const index = ways.indexOf(Math.max(...ways));
  const worst = seen[index];
  const cost = costs[index];
  if (!worst) return access.guard.varies & Varies.block ? "unknown" : "idle";
  if (!cost || (worst.isUpperBound && waysOf(cost) > 1)) return "unknown";

  const measure = { request: worst.request, cost, isWorstCase: new Set(ways).size > 1 };
  const isConfirmed = (samples: "ones" | "odd"): boolean => {
    const other = resampled(warps, watched, worst, samples);
    return isShared ? waysOf(bankCost(other, arch) ?? cost) === waysOf(cost) : sectorsAgree(measure, other);
  };
  return rest.varies === Varies.thread || (isConfirmed("ones") && isConfirmed("odd")) ? measure : "unknown";
}

/** What holds for each of the blocks that the launch may have. */
function measure(blocks: Warps[], watched: Watched, arch: Arch): Outcome {
  const outcomes = blocks.map((warps) => measureIn(warps, watched, arch)).filter((outcome) => outcome !== "idle");
  const [first = blocks.length > 1 ? "unknown" : "idle"] = outcomes;
  if (typeof first === "string") return first;
  return outcomes.every((other) => typeof other === "object" && waysOf(other.cost) === waysOf(first.cost))
    ? first
    : "unknown";
}

/** Equal for accesses that cost the same: a move by whole words changes no conflict, and one by sectors no count. */
function patternKey({ kind, space, guard, matrixRows }: Access, { rest, offset, bytes }: Issued): string {
  return `${kind} ${rest.id} ${offset % (space === "shared" ? WORD_BYTES : SECTOR_BYTES)} ${bytes} ${guard.id} ${matrixRows}`;
}

/** The copies of one statement's access to one array, which an unrolled loop makes. */
function measureCopies(copies: [Access, Issued][], outcomeOf: (access: Access, issued: Issued) => Outcome) {
  const patterns = distinct(withoutRemainder(copies), (copy) => patternKey(...copy));
  const ends = patterns.filter((_, index) => index < COPIES_PER_END || index >= patterns.length - COPIES_PER_END);
  const measured = ends.map(([access, issued]) => ({ access, outcome: outcomeOf(access, issued) }));
  const waysIn = (outcome: Outcome): number | [] =>
    outcome === "contiguous" ? 1 : typeof outcome === "string" ? [] : waysOf(outcome.cost);
  const differ = new Set(measured.flatMap(({ outcome }) => waysIn(outcome))).size > 1;
  return measured.map(({ access, outcome }): [Access, Outcome] => [
    access,
    typeof outcome === "object" && differ ? { ...outcome, isWorstCase: true } : outcome,
  ]);
}

/** Where the block's x size is not known, it is taken to be a multiple of 32. */
export function measureRequests(
  trace: Trace,
  shape: Shape,
  arch: Arch,
  isContiguous = contiguousIn(shape, arch),
): Measured {
  const accesses = trace.accesses.filter(
    ({ space, kind }) => space === "shared" || (space !== "local" && kind !== "atomic"),
  );
  if (accesses.every(isContiguous)) {
    return { outcomes: new Map(accesses.map((access) => [access, "contiguous"])), costly: [], isCutShort: false };
  }

  const budget = { steps: MAX_STEPS };
  const blocks = (shape.block.includes(null) ? [1, 4] : [1]).map((scale) => {
    const choose = (axis: 0 | 1 | 2): number =>
      axis === 0 ? WARP_THREADS * scale : trace.specials.has(`%tid.${AXES[axis]}`) ? scale : 1;
    return new Warps(filled(shape.block, choose), shape.grid, budget);
  });
  const measureOnce = (access: Access, { rest, offset, bytes }: Issued): Outcome => {
    const { kind, space, base } = access;
    if (!space || kind === "other" || budget.steps <= 0) return "unknown";
    const arrayBytes = space === "shared" && rest.varies === Varies.thread ? base?.bytes : undefined;
    return measure(blocks, { rest, offset, bytes, access, arrayBytes }, arch);
  };
  const known = new Map<string, Outcome>();
  const outcomeOf = (access: Access, issued: Issued): Outcome => {
    if (isContiguous(access)) return "contiguous";
    const key = patternKey(access, issued);
    const outcome = known.get(key) ?? measureOnce(access, issued);
    known.set(key, outcome);
    return outcome;
  };

  const statements = [...groupBy(issuedAccesses(accesses), ([{ origin }]) => origin).values()];
  const outcomes = statements
    .flatMap((statement) => [...groupBy(statement, ([{ kind, base }]) => kind + base?.id).values()])
    .flatMap((copies) => measureCopies(copies, outcomeOf));
  const costly = outcomes.filter(
    (pair): pair is [Access, Measure] => typeof pair[1] === "object" && waysOf(pair[1].cost) > 1,
  );
  return { outcomes: new Map(outcomes), costly, isCutShort: budget.steps <= 0 };
}
