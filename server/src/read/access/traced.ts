// One trace serves every kernel with the same standalone text, in any module, and so does all that is worked out from it.
import { LRUCache } from "lru-cache";
import { memoize } from "../collections";
import type { FileLine } from "../place";
import type { Origin } from "../ptx/instructions";
import { type PtxFunction, type PtxModule, readPtx } from "../ptx/module";
import { originalLine, originalSymbol, STANDALONE_ENTRY, standaloneOf } from "../ptx/standalone";
import type { Access } from "./memory";
import { type Trace, traceKernel, type Untraced } from "./trace";

/** A trace has numbers for names and lines. These give the kernel's own. */
export interface Traced {
  trace: Trace;
  /** The variable or parameter that an access goes through. */
  symbolOf: (access: Access) => string | undefined;
  /** The lines that lead to an access, innermost first. */
  linesOf: (access: Access) => FileLine[];
}

/** Weak, so that a trace lasts only as long as a module that uses it. */
const traces = new LRUCache<string, WeakRef<Trace>>({ maxSize: 4e6, sizeCalculation: (_, text) => text.length });

function traceOfText(text: string): Trace | Untraced {
  const known = traces.get(text)?.deref();
  if (known) return known;
  const module = readPtx(text);
  const trace = traceKernel(module, module.functions.get(STANDALONE_ENTRY) as PtxFunction);
  if (typeof trace !== "string") traces.set(text, new WeakRef(trace));
  return trace;
}

function traced(module: PtxModule, entry: PtxFunction): Traced | Untraced {
  const { text, originals } = standaloneOf(module, entry);
  const trace = traceOfText(text);
  if (typeof trace === "string") return trace;
  const linesFrom = (origin: Origin | undefined): FileLine[] =>
    origin ? [originalLine(module, originals, origin.line), ...linesFrom(origin.caller)] : [];
  return {
    trace,
    symbolOf: ({ base }) => base && originalSymbol(originals, base.name),
    linesOf: ({ origin }) => linesFrom(origin),
  };
}

const tracedIn = memoize((module: PtxModule) => memoize((entry: PtxFunction) => traced(module, entry)));

export const tracedOf = (module: PtxModule, entry: PtxFunction): Traced | Untraced => tracedIn(module)(entry);
