// Reads GCC's `-fdump-tree-optimized-asmname-blocks-uid`. Unlike assembly, it is the same on every processor and
// shows which branches lead to a call.
import { groupBy } from "../collections";

export interface Statement {
  block: Block;
  /** Its position in the block. */
  index: number;
  text: string;
  /** What is assigned to. */
  result?: string;
  /** A symbol, or a variable for an indirect call. */
  callee?: string;
  arguments: string[];
}

export interface Block {
  owner: HostFunction;
  statements: Statement[];
  /** The test of the `if` or `switch` that ends it. */
  condition?: string;
  successors: Block[];
  predecessors: Block[];
  returns: boolean;
}

export interface HostFunction {
  symbol: string;
  /** The first is the entry. */
  blocks: Block[];
}

/** `_Z1kPf` for `_Z1kPfD.67759`: every declared name is printed with its number. */
export const withoutUid = (name: string): string => name.replace(/D\.\d+$/, "");

const CALL = /^(?:(.+?) =(?:\{v\})? )?([\w.$]+(?:\(D\))?(?:\(ab\))?) \((.*)\);/;

function readStatement(line: string, block: Block, index: number): Statement {
  const text = line.replace(/^# |("(?:[^"\\]|\\.)*")/g, (_, string?: string) => (string ? '""' : ""));
  const call = text.includes(");") ? CALL.exec(text) : null;
  if (!call)
    return { block, index, text, result: /^(.+?) =(?:\{v\})? /.exec(text)?.[1], callee: undefined, arguments: [] };
  const { 1: result, 2: callee = "", 3: list = "" } = call;
  return { block, index, text, result, callee: withoutUid(callee), arguments: list.split(", ") };
}

function readBlock(text: string, owner: HostFunction): { id: number; block: Block; exitIds: string[] } {
  const { 0: body = "", 1: exits = "" } = text.split(/\n;; +succ:/);
  const lines = body.match(/\n {2}(?!else$|goto )\S.*/gm)?.map((line) => line.trimStart()) ?? [];
  const condition = lines.find((line) => /^(?:if|switch) \(/.test(line));
  const returns = /^ *EXIT/.test(exits);
  const block: Block = { owner, statements: [], condition, successors: [], predecessors: [], returns };
  block.statements = lines
    .filter((line) => line !== condition && !line.includes("{CLOBBER"))
    .map((line, index) => readStatement(line, block, index));
  return { id: Number.parseInt(text, 10), block, exitIds: exits.match(/(?<=^(?:;;)? +)\d+/gm) ?? [] };
}

function readFunction(text: string): HostFunction {
  const symbol = /\(\*?([^\s,()]+), funcdef_no=/.exec(text)?.[1] ?? "";
  const owner: HostFunction = { symbol, blocks: [] };
  const read = text
    .split(/\n;; +basic block (?=\d)/)
    .slice(1)
    .map((part) => readBlock(part, owner));
  const byId = groupBy(read, ({ id }) => id);
  for (const { block, exitIds } of read) {
    owner.blocks.push(block);
    block.successors = exitIds.flatMap((id) => byId.get(Number(id))?.[0].block ?? []);
    for (const successor of block.successors) successor.predecessors.push(block);
  }
  return owner;
}

export const readGimple = (dump: string): HostFunction[] =>
  dump
    .split(/^;; Function /m)
    .slice(1)
    .map(readFunction);
