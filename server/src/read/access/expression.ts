// What a register holds, as a function of thread index, block index, arguments, memory and loop counters.
import type { PtxType } from "../ptx/instructions";
import type { Loop } from "./flow";
import type { Operation } from "./operations";

/** What an expression's value can change with, as bits. */
export const Varies = {
  blockX: 1,
  blockY: 2,
  blockZ: 4,
  block: 7,
  /** The block index itself takes part, not just data that it selects. */
  blockIndex: 8,
  thread: 16,
  gridSize: 32,
  /** An argument, or anything else that is known only at run time. */
  input: 64,
  loaded: 128,
  /** Loaded from an address that differs from thread to thread. */
  threadData: 256,
  /** Worked out by an operation that is not modelled, such as floating point. Equal operands give equal results. */
  inexact: 512,
  /** Nothing is known of it but what flows into it: shared memory, a shuffle, what a loop leaves behind. */
  opaque: 1024,
} as const;

export type Space = "global" | "shared" | "local" | "const" | "param";

export interface Expression {
  id: number;
  kind:
    | "constant"
    | "special"
    | "argument"
    | "symbol"
    | "load"
    | "computed"
    | "select"
    | "carried"
    | "opaque"
    | "logic";
  /** The operation (`add`, `setp`, `and`), special register, symbol or parameter. */
  name: string;
  /** For `carried`: the value before the loop, and the one for the next iteration. For `select`: if, then, else. */
  operands: Expression[];
  value?: bigint;
  type?: PtxType;
  operation?: Operation;
  /** For a comparison: `lt`, `eq`…, and the type of its operands. */
  comparison?: string;
  comparedType?: PtxType;
  /** For a symbol, where it lives, and its size if it has a fixed one. */
  space?: Space;
  bytes?: number;
  /** An argument or load that addresses are built on. */
  isPointer?: boolean;
  /** The innermost loop whose iteration it changes with. */
  loop?: Loop;
  /** `Varies` bits; complete after `finish`. */
  varies: number;
  depth: number;
}

type Parts = Pick<Expression, "kind" | "name"> & Partial<Expression>;

/** Evaluation is recursive, so longer chains are cut. */
const MAX_DEPTH = 250;

const add: Operation = (a, b) => a + b;

const isCondition = ({ kind, type }: Expression): boolean => kind === "logic" || type?.name === "pred";

/** The `Varies` bits that a result takes from its operands. */
function inheritedBy(kind: Expression["kind"], name: string, operands: Expression[]): number {
  let bits = 0;
  for (let index = 0; index < operands.length; index++) bits |= (operands[index] as Expression).varies;
  if (name === "contents") return bits & Varies.block;
  if (kind !== "load" && name !== "read") return bits;
  return (bits & ~Varies.blockIndex) | (bits & Varies.thread ? Varies.threadData : 0);
}

/** Makes the expressions of one kernel. Equal ones are one object, which is how equal addresses are recognised. */
export class Expressions {
  private readonly all: Expression[] = [];
  private readonly byKey = new Map<string, Expression>();
  readonly always = this.make({ kind: "logic", name: "always" });
  readonly never = this.make({ kind: "logic", name: "not", operands: [this.always] });

  /** One that equals no other. */
  unique(parts: Parts): Expression {
    const { kind, name, operands = [], value, type, operation, comparison, comparedType, space, bytes } = parts;
    let loop = parts.loop;
    let depth = 0;
    for (let index = 0; index < operands.length && kind !== "opaque"; index++) {
      const operand = operands[index] as Expression;
      if (operand.loop && operand.loop.depth > (loop?.depth ?? 0)) loop = operand.loop;
      if (operand.depth >= depth) depth = operand.depth + 1;
    }
    if (depth > MAX_DEPTH) return this.opaque("cut", operands, loop, 0, type);
    const varies = (parts.varies ?? 0) | inheritedBy(kind, name, operands);
    const id = this.all.length;
    const made = {
      id,
      kind,
      name,
      operands,
      value,
      type,
      operation,
      comparison,
      comparedType,
      space,
      bytes,
      isPointer: false,
      loop,
      varies,
      depth,
    };
    this.all.push(made);
    return made;
  }

  /** `key` tells it from others with the same operands. */
  make(parts: Parts, key = parts.name): Expression {
    const fullKey = parts.operands?.reduce((text, { id }) => `${text} ${id}`, key) ?? key;
    let made = this.byKey.get(fullKey);
    if (!made) {
      made = this.unique(parts);
      this.byKey.set(fullKey, made);
    }
    return made;
  }

  constant(value: bigint): Expression {
    return this.make({ kind: "constant", name: "", value }, String(value));
  }

  opaque(name: string, sources: Expression[], loop: Loop | undefined, varies = 0, type?: PtxType): Expression {
    return this.unique({
      kind: "opaque",
      name,
      operands: sources,
      loop,
      type,
      varies: varies | Varies.opaque | Varies.input,
    });
  }

  /** Keeps a sum's constant outermost, so that neighbouring addresses share the rest. */
  plus(expression: Expression, offset: bigint, type?: PtxType): Expression {
    const { rest, offset: before } = withoutOffset(expression);
    if (before + offset === 0n) return rest;
    const operands = [rest, this.constant(before + offset)];
    return this.make({ kind: "computed", name: "offset", operands, type, operation: add });
  }

  not(condition: Expression): Expression {
    if (condition.kind === "logic" && condition.name === "not") return condition.operands[0] as Expression;
    return this.make({ kind: "logic", name: "not", operands: [condition] });
  }

  and(a: Expression, b: Expression): Expression {
    if (a === this.always || b === this.never || a === b) return b;
    if (b === this.always || a === this.never) return a;
    return this.make({ kind: "logic", name: "and", operands: [a, b] });
  }

  or(a: Expression, b: Expression): Expression {
    return this.not(this.and(this.not(a), this.not(b)));
  }

  select(condition: Expression, a: Expression, b: Expression): Expression {
    if (a === b || condition === this.always) return a;
    if (isCondition(a) && isCondition(b)) return this.or(this.and(condition, a), this.and(this.not(condition), b));
    return this.make({ kind: "select", name: "select", operands: [condition, a, b] });
  }

  /** Spreads `varies` around the loops, once their ends are tied. */
  finish(): void {
    for (let hasChanged = true; hasChanged; ) {
      hasChanged = false;
      this.all.forEach((expression) => {
        const inherited = inheritedBy(expression.kind, expression.name, expression.operands);
        hasChanged ||= (inherited & ~expression.varies) !== 0;
        expression.varies |= inherited;
      });
    }
  }
}

export function withoutOffset(expression: Expression): { rest: Expression; offset: bigint } {
  if (expression.name !== "offset") return { rest: expression, offset: 0n };
  return { rest: expression.operands[0] as Expression, offset: expression.operands[1]?.value ?? 0n };
}

/** Every expression that `root` is made of, itself included, looking only into those that pass `isOpen`. */
export function partsOf(root: Expression, isOpen: (part: Expression) => boolean = () => true): Expression[] {
  const parts = new Set([root]);
  for (const part of parts) if (isOpen(part)) for (const operand of part.operands) parts.add(operand);
  return [...parts];
}

/** The comparisons and other plain conditions that a guard is built from. */
export function testsOf(guard: Expression): Expression[] {
  const isCompound = ({ kind }: Expression): boolean => kind === "logic" || kind === "carried";
  return partsOf(guard, isCompound).filter((part) => !isCompound(part));
}

export const isOrdering = ({ comparison = "" }: Expression): boolean => /^(?:[lg][te]u?|l[os]|h[is])$/.test(comparison);
