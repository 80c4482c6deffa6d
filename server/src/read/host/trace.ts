// What the optimised host code does with the kernels: launches, opt-ins, and uses of their addresses.
import { groupBy, reach } from "../collections";
import { readGimple, type Statement, withoutUid } from "./gimple";
import { alwaysPrecedes, type Guard, guardsOf, strongest } from "./guards";
import { PROBE } from "./probes";

/** A call of `cudaFuncSetAttribute`. Null: known only at run time. */
export interface Attribute {
  attribute: number | null;
  value: number | null;
}

export interface TracedLaunch {
  /** An index into the sites that were given probes. */
  site: number;
  symbol?: string;
  /** The grid, the block, the dynamic shared bytes and the cluster: ten numbers. */
  sizes: (number | null)[];
  guard: Guard;
  /** The symbol of the function that it ended up in, after inlining. */
  caller: string;
  /** Those that may have been set on its kernel by then. */
  attributes: Attribute[];
}

export interface Trace {
  launches: TracedLaunch[];
  /** Kernels whose address is stored or passed on, so that they may be launched or opted in out of sight. */
  escaped: string[];
}

/** Gives the instance that a host symbol stands for, if it is a kernel's. */
export type InstanceOf = (hostSymbol: string) => string | undefined;

/** The calls that set an attribute, and where in their arguments the kernel, the attribute and the value are. */
const SETTERS = new Map([
  ["cudaFuncSetAttribute", [0, 1, 2]],
  ["cuFuncSetAttribute", [0, 1, 2]],
  ["cudaKernelSetAttributeForDevice", [0, 1, 2]],
  ["cuKernelSetAttribute", [2, 0, 1]],
]);
/** These take a kernel's address and neither keep it nor hand out a handle. */
const BORROWS_ADDRESS = new RegExp(`^(${PROBE}|cudaFunc|cudaOccupancy)`);

const DATA_WORD = /\.(?:quad|xword|8byte|long|word)\s+([A-Za-z_][\w$]*)$/gm;

/** The probe's arguments are the site, the copy, the kernel, and then the sizes. */
const SIZE_POSITIONS = Array.from({ length: 10 }, (_, index) => 3 + index);

const constant = (operand = ""): number | null => (/^-?\d+$/.test(operand) ? Number(operand) : null);

function addressesTaken(statements: Statement[], assembly: string): Set<string> {
  const texts = statements.map(({ text, callee, arguments: values }) =>
    callee ? (BORROWS_ADDRESS.test(callee) ? "" : values.join(" ")) : text,
  );
  const inCode = texts.join("\n").match(/(?<![\w$])[\w$]+(?=D\.\d)/g) ?? [];
  // Tables of kernels or of wrappers are data, which the dump leaves out.
  const inData = Array.from(assembly.matchAll(DATA_WORD), (match) => match[1] ?? "");
  return new Set([...inCode, ...inData]);
}

/** `<<<…>>>` sets the sizes, works out the kernel's arguments, and then calls the kernel. */
function kernelCalledAfter({ block, index }: Statement, instanceOf: InstanceOf): string | undefined {
  let found: string | undefined;
  reach([block], (at) => {
    for (let next = at === block ? index + 1 : 0; !found && next < at.statements.length; next++) {
      const { callee } = at.statements[next] as Statement;
      if (callee === PROBE) return [];
      found = callee && instanceOf(callee);
    }
    return found ? [] : at.successors;
  });
  return found;
}

const runsAfter = (launch: Statement, other: Statement): boolean =>
  launch.block === other.block
    ? other.index > launch.index
    : launch.block.owner === other.block.owner && alwaysPrecedes(launch.block, other.block);

/**
 * A wrapper that other files can call is kept whole beside its inlined copies, and shows none of the conditions that
 * its callers put around it. So a launch takes on the guards of the copies that are special cases of it.
 */
function shareGuards(launches: TracedLaunch[]): TracedLaunch[] {
  const guardedAt = groupBy(
    launches.filter(({ guard }) => guard !== "none"),
    ({ site, symbol }) => `${site} ${symbol}`,
  );
  return launches.map((launch) => {
    const special = (guardedAt.get(`${launch.site} ${launch.symbol}`) ?? []).filter(({ sizes }) =>
      launch.sizes.every((size, index) => size === null || size === sizes[index]),
    );
    return special.length > 0 ? { ...launch, guard: strongest(special.map(({ guard }) => guard)) } : launch;
  });
}

const kernelNamed = (operand: string | undefined, instanceOf: InstanceOf): string | undefined =>
  instanceOf(withoutUid((operand ?? "").replace(/^&/, "")));

/** Gives the attributes that may have been set on a kernel by the time of a launch. */
function attributeFinder(calls: Statement[], escaped: Set<string>, instanceOf: InstanceOf) {
  const settings = calls.flatMap((call) => {
    const positions = SETTERS.get(call.callee ?? "");
    if (!positions) return [];
    const [kernel, attribute, value] = positions.map((position) => call.arguments[position]);
    return [{ call, symbol: kernelNamed(kernel, instanceOf), attribute: constant(attribute), value: constant(value) }];
  });
  const settingsOf = groupBy(settings, ({ symbol }) => symbol);
  return (probe: Statement, symbol: string | undefined): Attribute[] => {
    // A pointer that is known only at run time may be any kernel whose address was taken.
    const kernels = !symbol ? [undefined, ...escaped] : escaped.has(symbol) ? [symbol, undefined] : [symbol];
    return kernels
      .flatMap((kernel) => settingsOf.get(kernel) ?? [])
      .filter(({ call }) => !runsAfter(probe, call))
      .map(({ attribute, value }) => ({ attribute, value }));
  };
}

export function readTrace(dump: string, assembly: string, instanceOf: InstanceOf): Trace {
  const functions = readGimple(dump);
  const statements = functions.flatMap(({ blocks }) => blocks).flatMap((block) => block.statements);
  const calls = statements.filter(({ callee }) => callee);
  const addressTaken = addressesTaken(statements, assembly);
  const guardOf = guardsOf(functions, calls, addressTaken);
  const escaped = new Set([...addressTaken].flatMap((name) => instanceOf(name) ?? []));

  const attributesAt = attributeFinder(calls, escaped, instanceOf);

  const probes = calls.filter(({ callee }) => callee === PROBE);
  const copiesOf = groupBy(probes, ({ block, arguments: values }) => `${block.owner.symbol} ${values[0]} ${values[1]}`);
  const launches = [...copiesOf.values()].map((copies): TracedLaunch => {
    // The optimiser may copy a launch onto a path that never runs, so only what all its copies agree on is trusted.
    const first = copies[0];
    const agreed = <Value>(read: (copy: Statement) => Value): Value | undefined => {
      const value = read(first);
      return copies.every((copy) => copy === first || read(copy) === value) ? value : undefined;
    };
    const symbol = agreed((copy) =>
      copy.arguments[2] === "0B" ? kernelCalledAfter(copy, instanceOf) : kernelNamed(copy.arguments[2], instanceOf),
    );
    return {
      site: Number(first.arguments[0]),
      symbol,
      sizes: SIZE_POSITIONS.map((position) => agreed((copy) => constant(copy.arguments[position])) ?? null),
      guard: strongest(copies.map(({ block }) => guardOf(block))),
      caller: first.block.owner.symbol,
      attributes: copies.flatMap((copy) => attributesAt(copy, symbol)),
    };
  });
  return { launches: shareGuards(launches), escaped: [...escaped] };
}
