// What each `__launch_bounds__` would do to an instance. Only ptxas runs again, on the PTX that the check kept.
import type { Limits } from "../gpu/limits";
import { type KernelNeeds, occupancyOf, registerCap } from "../gpu/occupancy";
import { groupBy } from "../read/collections";
import { readCompilerLog } from "../read/log/compiler-log";
import { errorsIn } from "../read/log/errors";
import type { Edit } from "../read/place";
import { type PtxFunction, type PtxModule, symbolsReachedFrom } from "../read/ptx/module";
import { textAt } from "../read/source/source";
import type { Facts, Instance } from "../rules/facts";
import { boundsEdit } from "../rules/launch/bounds-fix";
import { needsOf } from "../rules/launch/fit";
import { assemble } from "../toolkit/compile";
import type { Job } from "../toolkit/job";
import { figureFinder } from "./usage";

export interface WhatIf {
  registerCap: number;
  registers: number;
  spillStoreBytes: number;
  spillLoadBytes: number;
  blocksPerSm: number;
  occupancy: number;
  /** `__launch_bounds__(256, 4)`. */
  attribute: string;
  edit: Edit | undefined;
}

export interface Block {
  blockThreads: number;
  dynamicSharedBytes: number;
}

/** Each register cap at which more blocks fit, with the most blocks that it allows. */
function capsOf(limits: Limits, needs: KernelNeeds, { blockThreads, dynamicSharedBytes }: Block): [number, number][] {
  const unbound = { ...needs, registers: 0, boundThreads: undefined };
  const { blocksPerSm: mostBlocks } = occupancyOf(limits, unbound, blockThreads, dynamicSharedBytes);
  const counts = Array.from({ length: mostBlocks }, (_, index) => index + 1);
  return [...new Map(counts.map((blocks) => [registerCap(limits, blockThreads, blocks), blocks]))];
}

/** The module without the kernels that this one does not launch, which ptxas would only spend time on. */
function withoutOtherKernels(module: PtxModule, entry: PtxFunction): string {
  const reached = symbolsReachedFrom(module, entry);
  const others = [...module.functions.values()].filter((f) => f.isEntry && f !== entry && !reached.has(f.symbol));
  let kept = "";
  let offset = 0;
  for (const { text } of others.sort((a, b) => a.firstLine - b.firstLine)) {
    const start = module.text.indexOf(text, offset);
    kept += module.text.slice(offset, start);
    offset = start + text.length;
  }
  return kept + module.text.slice(offset);
}

/** The entry as the compiler writes it for `__launch_bounds__(threads, blocks)`. */
function withBounds({ text }: PtxFunction, threads: number, blocks: number): string {
  const bodyStart = text.indexOf("{");
  const head = text.slice(0, bodyStart).replace(/\.(?:maxntid|minnctapersm|maxnreg) [\d, ]+/g, "");
  return `${head}.maxntid ${threads}, 1, 1\n.minnctapersm ${blocks}\n${text.slice(bodyStart)}`;
}

/** From the most registers to the fewest. Of the caps that give the same figures, only the tightest is kept. */
export async function whatIf(job: Job, facts: Facts, instance: Instance, block: Block): Promise<WhatIf[]> {
  const { limits, code, ptx: module, build } = facts;
  const { entry, kernel, symbol } = instance;
  const needs = needsOf(instance);
  if (!limits || !code || !module || !entry || !needs) return [];
  const { blockThreads, dynamicSharedBytes } = block;
  // Debug information, and the device link, name every kernel.
  const text = build.isDebug || build.isRelocatable ? module.text : withoutOtherKernels(module, entry);
  const source = facts.source(kernel.place.file);
  const clusterBound = kernel.launchBounds?.arguments[2];
  const rest = source && clusterBound ? [textAt(source, clusterBound)] : [];

  const rows = capsOf(limits, needs, block).map(async ([cap, blocks]): Promise<WhatIf[]> => {
    const bounded = text.replace(entry.text, () => withBounds(entry, blockThreads, blocks));
    const reports = await assemble(job, bounded, code.virtual, code.real);
    const [assembled, linked] = reports.map(({ output }) => readCompilerLog(output, code.real));
    const logged = assembled?.entries.find((other) => other.symbol === symbol);
    const problems = [assembled, linked].flatMap((log) => errorsIn(log?.problems ?? []));
    if (!assembled || !logged || problems.some(({ kind }) => kind === "callee-registers")) return [];

    const { usage } = figureFinder({ build, code, module, assembled, linked })(logged, entry);
    const registers = usage.registers ?? 0;
    const after = { ...needs, registers, boundThreads: blockThreads };
    const { blocksPerSm, occupancy } = occupancyOf(limits, after, blockThreads, dynamicSharedBytes);
    const attribute = `__launch_bounds__(${[blockThreads, blocks, ...rest].join(", ")})`;
    const spills = { spillStoreBytes: usage.spillStoreBytes ?? 0, spillLoadBytes: usage.spillLoadBytes ?? 0 };
    const edit = boundsEdit(facts, instance, attribute);
    return [{ registerCap: cap, registers, ...spills, blocksPerSm, occupancy, attribute, edit }];
  });
  const alike = groupBy(
    (await Promise.all(rows)).flat(),
    (row) => `${row.registers} ${row.spillStoreBytes} ${row.spillLoadBytes}`,
  );
  return [...alike.values()].flatMap((same) => same.slice(-1));
}
