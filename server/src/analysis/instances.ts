import type { FileLine } from "../read/place";
import type { Declaration } from "../read/preprocessed";
import { type PtxFunction, type PtxModule, type PtxVariable, symbolsReachedFrom } from "../read/ptx/module";
import { findKernel } from "../read/source/kernels";
import { baseName, kernelName } from "../read/symbols";
import type { Facts, Instance, Kernel, Variable } from "../rules/facts";
import { placeOfLine } from "./sources";
import { type Assembly, figureFinder } from "./usage";
import { variableFinder } from "./variables";

export type Places = Pick<Facts, "source" | "libraryOrigin">;

export function kernelAt(places: Places, at: FileLine, name: string): Kernel {
  const source = places.source(at.file);
  const kernel: Kernel = source ? findKernel(source, at.line, name) : { place: placeOfLine(places.source, at) };
  kernel.broughtInAt = places.libraryOrigin(at.file);
  return kernel;
}

const byPlace = ({ kernel: { place: a }, name }: Instance, { kernel: { place: b }, name: other }: Instance): number =>
  a.file !== b.file ? (a.file < b.file ? -1 : 1) : a.line - b.line || (name < other ? -1 : Number(name > other));

const staticSharedOf = (module: PtxModule, entry: PtxFunction): PtxVariable[] =>
  [...symbolsReachedFrom(module, entry)]
    .flatMap((symbol) => module.variables.get(symbol) ?? [])
    .filter(({ space, bytes }) => space === "shared" && bytes > 0);

/** Maps each entry of the report to its definition, by the PTX's line info. Instances of a template share a Kernel. */
export function instancesOf(assembly: Assembly, declarations: Declaration[], places: Places) {
  const { module, assembled, build } = assembly;
  const figuresOf = figureFinder(assembly);
  const describe = variableFinder(declarations, places.source);
  const kernels = new Map<string, Kernel>();

  const instances = assembled.entries.flatMap((logged): Instance[] => {
    const entry = module.functions.get(logged.symbol);
    if (!entry) return [];
    const name = kernelName(entry.symbol);
    const at = entry.definedAt ?? { file: build.unit, line: 1 };
    const identifier = baseName(name);
    const key = `${at.file}:${at.line}:${identifier}`;
    const kernel = kernels.get(key) ?? kernelAt(places, at, identifier);
    kernels.set(key, kernel);
    const sharedVariables = describe(staticSharedOf(module, entry), entry);
    const { usage, figures, caveats, spillingCallees } = figuresOf(logged, entry);
    return [{ symbol: entry.symbol, name, kernel, entry, sharedVariables, usage, figures, caveats, spillingCallees }];
  });

  const defined = [...module.variables.values()].filter(({ space, isExtern }) => space === "const" && !isExtern);
  const constants: Variable[] = describe(defined);
  return { instances: instances.sort(byPlace), constants };
}
