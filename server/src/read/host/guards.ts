// What decides, at run time, whether a launch is reached.
import { groupBy, memoize, reach } from "../collections";
import { deviceTests } from "./device-values";
import type { Block, HostFunction, Statement } from "./gimple";

/** From the weakest to the strongest reason to doubt that a launch is reached. */
const GUARDS = ["none", "condition", "device-check"] as const;
export type Guard = (typeof GUARDS)[number];

export const strongest = (guards: Guard[]): Guard => GUARDS.findLast((guard) => guards.includes(guard)) ?? "none";
const weakest = (guards: Guard[]): Guard => GUARDS.find((guard) => guards.includes(guard)) ?? "none";

/** For each loop's header, the blocks that jump back to it. */
function backEdges({ blocks }: HostFunction): Map<Block, Block[]> {
  const edges: [from: Block, to: Block][] = [];
  const seen = new Set(blocks.slice(0, 1));
  const open = new Set(blocks.slice(0, 1));
  const path = blocks.slice(0, 1);
  for (let block = path.at(-1); block; block = path.at(-1)) {
    const next = block.successors.find((successor) => !seen.has(successor));
    if (next) {
      seen.add(next);
      open.add(next);
      path.push(next);
      continue;
    }
    for (const successor of block.successors) if (open.has(successor)) edges.push([block, successor]);
    open.delete(block);
    path.pop();
  }
  return new Map([...groupBy(edges, ([, to]) => to)].map(([header, own]) => [header, own.map(([from]) => from)]));
}

const shapeOf = memoize((owner: HostFunction) => {
  // A failed opt-in says that the GPU is too small, so testing for it is a condition like any other.
  const statuses = new Set(
    owner.blocks
      .flatMap(({ statements }) => statements)
      .filter(({ callee = "" }) => /^(cu[a-z]*[A-Z]|__headroom)/.test(callee) && callee !== "cudaFuncSetAttribute")
      .map(({ result }) => result),
  );
  return {
    latches: backEdges(owner),
    testsStatus: ({ condition = "" }: Block) => statuses.has(/^if \((\S+) [!=]= 0\)/.exec(condition)?.[1] ?? ""),
    canReturn: reach(
      owner.blocks.filter(({ returns }) => returns),
      ({ predecessors }) => predecessors,
    ),
  };
});

/**
 * The branches that can go past a block without entering it. Loop tests, checks of a CUDA status, and branches that
 * only end the program are not conditions; but `if (prop.major < 9) exit(0)` is a check of the device.
 */
function guardWithin(block: Block, testsDevice: (block: Block) => boolean): Guard {
  if (block.predecessors.length === 0) return "none";
  const { latches, testsStatus, canReturn } = shapeOf(block.owner);
  const isBackEdge = (from: Block, to: Block): boolean => latches.get(to)?.includes(from) ?? false;
  const after = reach([block], (from) => from.successors.filter((to) => !isBackEdge(from, to)));
  // Inside a loop every block leads to every other, so only one turn of the loops around the block counts.
  const before = reach([block], (to) =>
    latches.get(to)?.some((latch) => after.has(latch))
      ? to.predecessors.filter((from) => !isBackEdge(from, to))
      : to.predecessors,
  );
  const guards = [...before].map((branch): Guard => {
    if (branch === block || !branch.condition) return "none";
    const bypasses = branch.successors.filter((successor) => !before.has(successor) || isBackEdge(branch, successor));
    if (bypasses.length === 0 || testsStatus(branch)) return "none";
    if (testsDevice(branch)) return "device-check";
    // A function that never returns has only such branches.
    const goesOn = bypasses.some((bypass) => canReturn.has(bypass)) || !canReturn.has(block);
    return goesOn && !latches.has(branch) ? "condition" : "none";
  });
  return strongest(guards);
}

/** Only a launch under a branch needs them. */
const deviceTestsOf = memoize(deviceTests);

/** Gives a block's guard, counting those of its function's callers. */
export function guardsOf(
  functions: HostFunction[],
  calls: Statement[],
  addressTaken: ReadonlySet<string>,
): (block: Block) => Guard {
  const testsDevice = (block: Block): boolean => deviceTestsOf(functions)(block);
  const callsOf = groupBy(calls, ({ callee }) => callee);
  const entered = new Set<HostFunction>();

  const entryGuard = memoize((owner: HostFunction): Guard => {
    entered.add(owner);
    const outside = (callsOf.get(owner.symbol) ?? []).filter(({ block }) => !entered.has(block.owner));
    const guards = outside.map(({ block }) => guardOf(block));
    entered.delete(owner);
    // A function in a table of functions may never be picked.
    return weakest(addressTaken.has(owner.symbol) ? [...guards, "condition"] : guards);
  });
  const guardOf = memoize(
    (block: Block): Guard => strongest([guardWithin(block, testsDevice), entryGuard(block.owner)]),
  );
  return guardOf;
}

/** Whether every path to `later` passes through `first`, a different block of the same function. */
export const alwaysPrecedes = (first: Block, later: Block): boolean =>
  !reach(first.owner.blocks.slice(0, 1), (block) => (block === first ? [] : block.successors)).has(later);
