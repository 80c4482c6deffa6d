// Copies called functions into their callers, so that the rest sees one body. A debug build inlines almost nothing.
import { memoize } from "../collections";
import {
  addressOf,
  type Instruction,
  labelled,
  membersOf,
  type Origin,
  readInstructions,
  typesOf,
} from "../ptx/instructions";
import type { PtxFunction, PtxModule } from "../ptx/module";

const MAX_INSTRUCTIONS = 40_000;

/** Names that each copy of a function needs its own of: registers and labels. */
const OWN_NAME = /%(?!n?tid|n?ctaid|laneid)[\w$]+|\$L\w+/g;

const bodiesOf = memoize((module: PtxModule) => memoize((callee: PtxFunction) => readInstructions(module, callee)));

/** Intrinsics, which a debug build calls, have no lines either, but are only a few instructions long. */
export const isMaths = ({ definedAt, text }: PtxFunction): boolean => !definedAt && text.length > 1500;

export const calleeOf = ({ operands }: Instruction): string => operands.find((operand) => operand[0] !== "(") ?? "";

interface Copy {
  callee: PtxFunction;
  /** The number of the call that it serves; 0 for the kernel. */
  call: number;
  calledAt?: Origin;
  callers: PtxFunction[];
}

/** Turns a load or store of a parameter into moves, to or from a register named after the call that it belongs to. */
function parameterMoves(instruction: Instruction, call: number): Instruction[] {
  const isLoad = instruction.op === "ld";
  const [slot = "", values = ""] = isLoad ? instruction.operands.toReversed() : instruction.operands;
  const { name, offset } = addressOf(slot);
  const { bits = 0, name: type = "" } = typesOf(instruction.modifiers)[0] ?? {};
  const role = /retval\d+$/.test(name) ? "result" : `argument${/\d*$/.exec(name)?.[0]}`;
  return membersOf(values).map((value, index) => {
    const register = `%call${call}_${role}_${offset + (index * bits) / 8}_${bits}`;
    return { ...instruction, op: "mov", modifiers: [type], operands: isLoad ? [value, register] : [register, value] };
  });
}

/** The kernel's instructions, with those of its callees in place of the calls. Undefined if they are too many. */
export function inlinedBody(module: PtxModule, entry: PtxFunction): Instruction[] | undefined {
  const own = readInstructions(module, entry);
  if (!own.some(({ op }) => op === "call")) return own.length > MAX_INSTRUCTIONS ? undefined : own;
  const body: Instruction[] = [];
  let calls = 0;

  function append({ callee, call, calledAt, callers }: Copy): void {
    const end = `$Lend_${call}`;
    const place = memoize(
      (origin: Origin): Origin => ({ ...origin, caller: origin.caller ? place(origin.caller) : calledAt }),
    );
    const rename = (text: string): string => text.replace(OWN_NAME, `$&_${call}`);
    const copy = (original: Instruction): Instruction => ({
      ...original,
      operands: original.operands.map(rename),
      predicate: original.predicate && rename(original.predicate),
      origin: original.origin ? place(original.origin) : calledAt,
    });

    let lastCall = 0;
    for (const original of call ? bodiesOf(module)(callee) : own) {
      if (body.length > MAX_INSTRUCTIONS) return;
      const instruction = call ? copy(original) : original;
      const { op, modifiers, operands, origin } = instruction;
      if ((op === "ld" || op === "st") && modifiers[0]?.startsWith("param")) {
        const isResult = /retval\d/.test(operands.join());
        const owner = op === "st" ? (isResult ? call : calls + 1) : isResult ? lastCall : call;
        body.push(...(owner ? parameterMoves(instruction, owner) : [instruction]));
      } else if (op === "call") {
        lastCall = ++calls;
        const next = module.functions.get(calleeOf(instruction));
        if (!next || isMaths(next) || callers.includes(next)) body.push(instruction);
        else {
          append({
            callee: next,
            call: lastCall,
            calledAt: origin && { ...origin, isRealCall: true },
            callers: [...callers, next],
          });
        }
      } else {
        body.push(op === "ret" && call ? { ...instruction, op: "bra", operands: [end] } : instruction);
      }
    }
    body.push(labelled(end));
  }

  append({ callee: entry, call: 0, callers: [] });
  return body.length > MAX_INSTRUCTIONS ? undefined : body;
}
