// A kernel's PTX as a module of its own, with numbers in place of its names and lines. Kernels that differ only in
// those have the same text, and so has one kernel before and after an edit elsewhere in its file.
import type { FileLine } from "../place";
import { type PtxFunction, type PtxModule, symbolsReachedFrom } from "./module";

export const STANDALONE_ENTRY = "$kernel";

export interface Standalone {
  text: string;
  /** What each number stands for, from 1 on. */
  originals: string[];
}

const NUMBERED = new RegExp(
  [
    // A mangled name, or any function's in the name of its parameter.
    /_Z[\w$]*?(?=_param_\d|[^\w$])|\b[A-Za-z_](?<=[[ ].)[\w$]*(?=_param_\d+[^\w$])/,
    /(?:\$L__BB|\$L__tmp|\$L__func_[a-z]+|\$L__info_string|__local_depot|callseq )\d+/,
    // The file and line of a `.loc`. Line 0 is no line.
    /\b\d+ [1-9]\d*(?= \d)/,
    // Floating-point arithmetic is not followed, so all that counts of a coefficient is which others it equals.
    /0[fd][\dA-F]{8,}(?<=\t(?:add|sub|mul|fma|div)\.\S+ \t[^\t]*)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** A stand-in starts so that it reads as the same kind of thing. */
const prefixOf = (original: string): string =>
  /^(?:\$L\D+|__local_depot|callseq |0[fd])/.exec(original)?.[0] ?? (original.includes(" ") ? "1 " : "_Z");

export function standaloneOf(module: PtxModule, entry: PtxFunction): Standalone {
  let whole = `.entry ${STANDALONE_ENTRY}()\n${entry.text.slice(entry.text.indexOf("{"))}\n`;
  for (const symbol of symbolsReachedFrom(module, entry)) {
    const variable = module.variables.get(symbol);
    const callee = module.functions.get(symbol);
    if (variable) whole = `.${variable.space} .b8 ${symbol}[${variable.bytes}];\n${whole}`;
    else if (callee && !callee.isEntry) whole += `${callee.text}\n`;
  }
  const standIns = new Map<string, string>();
  const text = whole.replace(NUMBERED, (original) => {
    let standIn = standIns.get(original);
    if (!standIn) {
      standIn = prefixOf(original) + (standIns.size + 1);
      standIns.set(original, standIn);
    }
    return standIn;
  });
  return { text: `${text}.file 1 "standalone"\n`, originals: [...standIns.keys()] };
}

/** The module's own name for a symbol of the standalone text. */
export const originalSymbol = (originals: string[], symbol: string): string =>
  symbol.replace(/_Z(\d+)/g, (_, number) => originals[number - 1] ?? "");

/** The source line behind one of the standalone text. */
export function originalLine({ files }: PtxModule, originals: string[], number: number): FileLine {
  const [fileNumber = 0, line = 0] = originals[number - 1]?.split(" ").map(Number) ?? [];
  return { file: files.get(fileNumber) ?? "", line };
}
