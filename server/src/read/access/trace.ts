// Walks a kernel once, and lists its memory accesses with their addresses and guards as expressions.
import { type Instruction, resultsOf } from "../ptx/instructions";
import type { PtxFunction, PtxModule } from "../ptx/module";
import { inlinedBody } from "./calls";
import { type Expression, Expressions, Varies } from "./expression";
import { type Block, type Loop, readFlow } from "./flow";
import { type Access, Memory, touchesMemory } from "./memory";
import { Paths, type Registers } from "./paths";
import { computed, leafOf } from "./values";
import { Waits } from "./waits";

export interface Trace {
  accesses: Access[];
  /** Those that come before any wait for another block, so that nothing orders them between blocks. */
  unordered: Access[];
  /** The special registers that the kernel reads, such as `%tid.y`. */
  specials: Set<string>;
}

/** Why a kernel has no trace. */
export type Untraced = "too-large" | "too-tangled";

/** Each block copies the registers that are written in several places. */
const MAX_REGISTER_COPIES = 4_000_000;
const BARRIERS = new Set(["bar", "barrier", "mbarrier", "membar", "fence", "call"]);

const writtenIn = ({ blocks }: Loop): string[] =>
  [...blocks].flatMap(({ instructions }) => instructions.flatMap(resultsOf));

/** Most registers are written once, and so have one value wherever they are read. These are the others. */
function rewrittenIn(body: Instruction[]): Set<string> {
  const written = new Set<string>();
  const rewritten = new Set<string>();
  body.forEach((instruction) => {
    resultsOf(instruction).forEach((name) => {
      (written.has(name) || instruction.predicate ? rewritten : written).add(name);
    });
  });
  return rewritten;
}

function walk(module: PtxModule, blocks: Block[], rewritten: Set<string>): Trace {
  const make = new Expressions();
  const waits = new Waits(module);
  const paths = new Paths(make, writtenIn);
  const memory = new Memory(make, waits);
  const fixed: Registers = new Map();
  const specials = new Set<string>();
  const leaf = (name: string): Expression => {
    const value = leafOf(make, module, name);
    if (value.kind === "special") specials.add(name);
    if (value.kind !== "opaque") fixed.set(name, value);
    return value;
  };

  let stretch = 0;
  for (const block of blocks) {
    const { guard, registers } = paths.enter(block);
    const read = (name: string): Expression => {
      if (name[0] === "!") return make.not(read(name.slice(1)));
      const value = fixed.get(name) ?? registers.get(name) ?? leaf(name);
      waits.seeUse(value);
      return paths.seenFrom(block, value);
    };
    stretch++;
    block.instructions.forEach((instruction) => {
      const { op, predicate } = instruction;
      if (BARRIERS.has(op)) {
        stretch++;
        waits.seeBarrier(instruction, block);
      }
      const results = resultsOf(instruction);
      const condition = predicate ? read(predicate) : make.always;
      const values = touchesMemory(instruction)
        ? memory.touch(instruction, { block, guard: make.and(guard, condition), stretch, read })
        : results.map(() => computed(make, instruction, read, block.loop));
      results.forEach((name, index) => {
        const value = values[index] ?? make.opaque(op, [], block.loop, Varies.thread);
        if (!rewritten.has(name)) fixed.set(name, value);
        else registers.set(name, predicate ? make.select(condition, value, read(name)) : value);
      });
    });
    paths.leave(block, read);
  }
  if (blocks.some(({ loop }) => loop)) {
    paths.finish();
    make.finish();
  }
  // The trace keeps its blocks for as long as the PTX is in use, and has no more need of their instructions.
  for (const block of blocks) block.instructions = [];
  const { accesses } = memory;
  return { accesses, unordered: accesses.filter(({ block }) => !waits.mayPrecede(block)), specials };
}

export function traceKernel(module: PtxModule, entry: PtxFunction): Trace | Untraced {
  const body = inlinedBody(module, entry);
  if (!body) return "too-large";
  const blocks = readFlow(body);
  const rewritten = rewrittenIn(body);
  if (!blocks) return "too-tangled";
  return rewritten.size * blocks.length > MAX_REGISTER_COPIES ? "too-large" : walk(module, blocks, rewritten);
}
