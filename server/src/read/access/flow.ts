// A kernel's control flow: basic blocks, dominators and loops.
import { addTo } from "../collections";
import type { Instruction } from "../ptx/instructions";
import { calleeOf } from "./calls";

export interface Edge {
  from: Block;
  to: Block;
  /** Taken when this holds: `%p1` or `!%p1`. */
  predicate?: string;
}

export interface Block {
  instructions: Instruction[];
  /** Every edge but those that close a loop leads to a higher order. */
  order: number;
  /** Without the edges that close a loop. */
  entries: Edge[];
  exits: Edge[];
  dominator?: Block;
  /** The innermost one. */
  loop?: Loop;
}

export interface Loop {
  header: Block;
  blocks: Set<Block>;
  backEdges: Edge[];
  exits: Edge[];
  parent?: Loop;
  depth: number;
}

const newBlock = (): Block => ({
  instructions: [],
  order: -1,
  entries: [],
  exits: [],
  dominator: undefined,
  loop: undefined,
});

const negated = (predicate: string): string => (predicate[0] === "!" ? predicate.slice(1) : `!${predicate}`);

const jumps = (op: string): boolean => op === "bra" || op === "ret" || op === "exit";

const aborts = (instruction: Instruction): boolean =>
  !instruction.predicate &&
  (instruction.op === "trap" || (instruction.op === "call" && calleeOf(instruction) === "__assertfail"));

/** Assertions are taken to hold, so that they guard nothing. */
function skipAssertions(blocks: Block[]): void {
  const aborting = new Set(blocks.filter(({ instructions }) => instructions.some(aborts)));
  const leadsToAbort = ({ to }: Edge): boolean =>
    aborting.has(to) || (to.exits.length === 1 && aborting.has(to.exits[0]?.to as Block));
  for (const from of blocks) {
    const [only, other] = from.exits.filter((edge) => !leadsToAbort(edge));
    if (only && !other) from.exits = [{ from, to: only.to, predicate: undefined }];
  }
}

function splitBlocks(body: Instruction[]): Block {
  const blocks = [newBlock()];
  const labels = new Map<string | undefined, number[]>();
  body.forEach((instruction) => {
    if (instruction.op !== "label") {
      blocks[blocks.length - 1]?.instructions.push(instruction);
      if (jumps(instruction.op)) blocks.push(newBlock());
      return;
    }
    const name = instruction.operands[0];
    // A debug build labels every statement, and never jumps there.
    if (!/^\$L__(?:tmp|func)/.test(name ?? "")) addTo(labels, name, blocks.push(newBlock()) - 1);
  });

  const end = newBlock();
  blocks.forEach((from, index) => {
    const last = from.instructions.at(-1);
    const next = blocks.at(index + 1) ?? end;
    if (!last || !jumps(last.op)) {
      from.exits.push({ from, to: next, predicate: undefined });
      return;
    }
    // Inline assembly repeats its labels in each copy; the nearest is the one in scope.
    const nearest = labels
      .get(last.operands.at(0))
      ?.reduce((a, b) => (Math.abs(b - index - 0.5) < Math.abs(a - index - 0.5) ? b : a));
    const { predicate } = last;
    from.exits.push({ from, to: nearest === undefined ? end : (blocks[nearest] as Block), predicate });
    if (predicate) from.exits.push({ from, to: next, predicate: negated(predicate) });
  });
  if (body.some(aborts)) skipAssertions(blocks);
  return blocks[0] as Block;
}

function inOrder(first: Block): Block[] {
  const finished = [] as Block[];
  const seen = new Set<Block>().add(first);
  const isNew = ({ to }: Edge): boolean => !seen.has(to);
  for (const path = [first]; path.length > 0; ) {
    const next = path.at(-1)?.exits.find(isNew)?.to;
    if (next) seen.add(path[path.push(next) - 1] as Block);
    else finished.push(path.pop() as Block);
  }
  return finished.reverse();
}

function commonDominator(first: Block, second: Block): Block {
  let a = first;
  let b = second;
  while (a !== b) {
    if (a.order > b.order) a = a.dominator as Block;
    else b = b.dominator as Block;
  }
  return a;
}

export const dominates = (dominator: Block, block: Block): boolean => commonDominator(dominator, block) === dominator;

function addLoop(header: Block, backEdges: Edge[], backEdgesOf: Map<Block, Edge[]>): void {
  const blocks = new Set([header, ...backEdges.map(({ from }) => from)]);
  for (const block of blocks) {
    if (block !== header) {
      for (const { from } of [...block.entries, ...(backEdgesOf.get(block) ?? [])]) blocks.add(from);
    }
  }
  const exits = [...blocks].flatMap((block) => block.exits.filter(({ to }) => !blocks.has(to)));
  const loop = { header, blocks, backEdges, exits, parent: header.loop, depth: (header.loop?.depth ?? 0) + 1 };
  for (const block of blocks) block.loop = loop;
}

/** The blocks that can run, in order. Undefined for a jump table, or a jump into the middle of a loop. */
export function readFlow(body: Instruction[]): Block[] | undefined {
  if (body.some(({ op }) => op === "brx")) return undefined;
  const blocks = inOrder(splitBlocks(body));
  blocks.forEach((block, order) => {
    block.order = order;
  });
  const backEdgesOf = new Map<Block, Edge[]>();
  for (const block of blocks) {
    if (block.order > 0) block.dominator = block.entries.map(({ from }) => from).reduce(commonDominator);
    for (const edge of block.exits) {
      if (edge.to.order > block.order) edge.to.entries.push(edge);
      else if (dominates(edge.to, block)) addTo(backEdgesOf, edge.to, edge);
      else return undefined;
    }
  }
  // Outer loops come first, so the innermost is the last to claim a block.
  for (const block of blocks) {
    const backEdges = backEdgesOf.get(block);
    if (backEdges) addLoop(block, backEdges, backEdgesOf);
  }
  return blocks;
}

/** The outermost loop around `inner` that does not hold `block`. */
export function loopLeft(inner: Loop | undefined, block: Block): Loop | undefined {
  let left: Loop | undefined;
  for (let loop = inner; loop && !loop.blocks.has(block); loop = loop.parent) left = loop;
  return left;
}

/** Whether every thread at `dominator` goes on to `block`, within one iteration of the loops around `block`. */
export function alwaysFollows(block: Block, dominator: Block): boolean {
  if (block.entries.length === 1 && block.entries[0]?.from === dominator) return dominator.exits.length === 1;
  const between = new Set([dominator, ...block.entries.map(({ from }) => from)]);
  for (const member of between) {
    if (member === dominator) continue;
    const backEdges = member.loop?.header === member ? member.loop.backEdges : [];
    for (const { from } of [...member.entries, ...backEdges]) between.add(from);
  }
  return [...between].every(({ exits }) =>
    exits.every(({ to }) => to === block || (to !== dominator && between.has(to))),
  );
}
