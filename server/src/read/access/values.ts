// Turns operands, and instructions that only compute, into expressions.
import { AXES } from "../../gpu/limits";
import { memoize } from "../collections";
import { type Instruction, isVector, membersOf, typesOf } from "../ptx/instructions";
import type { PtxModule } from "../ptx/module";
import { type Expression, type Expressions, type Space, Varies } from "./expression";
import type { Loop } from "./flow";
import { isPure, operationOf } from "./operations";

const SPECIALS = new Map<string, number>([
  ["%laneid", Varies.thread],
  ...AXES.flatMap((axis, index): [string, number][] => [
    [`%tid.${axis}`, Varies.thread],
    [`%ntid.${axis}`, 0],
    [`%ctaid.${axis}`, Varies.blockIndex | (1 << index)],
    [`%nctaid.${axis}`, Varies.gridSize],
  ]),
]);

/** An operand that no instruction has written: a number, a special register or a symbol. */
export function leafOf(make: Expressions, module: PtxModule, name: string): Expression {
  const varies = SPECIALS.get(name);
  if (varies !== undefined) return make.make({ kind: "special", name, varies });
  if (/^-?\d+$/.test(name)) return make.constant(BigInt(name));
  if (name === "WARP_SZ") return make.constant(32n);
  // A floating-point number is kept as its bits.
  if (/^0[xfd][\da-f]+U?$/i.test(name)) return make.constant(BigInt(`0x${name.slice(2).replace("U", "")}`));
  const variable = module.variables.get(name);
  const space = name.startsWith("__local_depot") ? "local" : /_param_\d+$/.test(name) ? "param" : variable?.space;
  if (!space) return make.opaque("unwritten", [], undefined, Varies.thread);
  return make.make({ kind: "symbol", name, space, bytes: variable?.bytes || undefined });
}

/** Instructions that are spelled alike share their list of modifiers. */
export const spellingOf = memoize((modifiers: string[]) => {
  const types = typesOf(modifiers);
  const key = modifiers.join(".");
  return {
    key,
    types,
    type: types[0],
    space: /\b(?:global|shared|local|const|param)\b/.exec(key)?.[0] as Space | undefined,
    isVolatile: /\b(?:volatile|acquire|relaxed|cv|mmio)\b/.test(key),
    operations: new Map<string, ReturnType<typeof operationOf>>(),
  };
});

const [PREDICATE] = typesOf(["pred"]);

function logicOf(make: Expressions, op: string, a: Expression, b: Expression): Expression {
  if (op === "and") return make.and(a, b);
  if (op === "or") return make.or(a, b);
  if (op === "xor") return make.select(b, make.not(a), a);
  return op === "not" ? make.not(a) : a;
}

/** The value of an instruction's result, or of one of several. */
export function computed(
  make: Expressions,
  { op, modifiers, operands: written }: Instruction,
  read: (operand: string) => Expression,
  loop: Loop | undefined,
): Expression {
  const { key, types, type, operations } = spellingOf(modifiers);
  const isScalar = !written.some(isVector);
  const operands = (isScalar ? written.slice(1) : written.slice(1).flatMap(membersOf)).map(read);
  const { 0: a = make.never, 1: b = a, 2: c = a } = operands;

  if (op === "selp") return make.select(c, a, b);
  if (type?.name === "pred" && isPure(op)) {
    const toCondition = (operand: Expression): Expression =>
      operand.kind === "constant" ? (operand.value ? make.always : make.never) : operand;
    return logicOf(make, op, toCondition(a), toCondition(b));
  }
  // An address is the same place in whichever space it is expressed.
  if (op === "cvta" || (op === "mov" && isScalar) || (op === "cvt" && a.kind === "symbol")) return a;
  if (!isPure(op)) return make.opaque(op, operands, loop, Varies.thread | Varies.threadData);

  if (!operations.has(op)) operations.set(op, operationOf(op, modifiers, types));
  const operation = isScalar ? operations.get(op) : undefined;
  if (operation && op === "add" && b.value !== undefined) return make.plus(a, b.value, type);
  const isComparison = op === "setp";
  const parts = {
    kind: "computed" as const,
    name: op,
    operands,
    operation,
    type: isComparison ? PREDICATE : type,
    comparison: isComparison ? modifiers[0] : undefined,
    comparedType: isComparison ? type : undefined,
    varies: operation ? 0 : Varies.inexact,
  };
  return operation ? make.make(parts, op + key) : make.unique(parts);
}

/** The symbols, arguments and loaded pointers that an address may be built on. */
export const basesOf: (address: Expression) => Expression[] = memoize((address: Expression): Expression[] => {
  const { kind, name, operands, type } = address;
  const { 0: a, 1: b, 2: c } = operands as [Expression, Expression, Expression];
  if (kind === "symbol") return [address];
  if (kind === "argument" || kind === "load") return type?.bits === 64 ? [address] : [];
  if (kind === "select") return [...new Set([...basesOf(b), ...basesOf(c)])];
  if (kind === "carried" || name === "leftover" || name === "offset" || name === "sub") return basesOf(a);
  if (name === "mad") return basesOf(c);
  if (name === "cvt") return basesOf(a).filter((base) => base.kind === "symbol");
  if (name !== "add") return [];
  // The compiler puts a pointer first, and an offset may be a 64-bit argument too.
  return basesOf(a).length === 0 || basesOf(b)[0]?.kind === "symbol" ? basesOf(b) : basesOf(a);
});
