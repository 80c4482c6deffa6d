// PTX knows each variable's size and mangled name, and the preprocessed source its line. This joins the two.
import { groupBy, memoize } from "../read/collections";
import type { FileLine } from "../read/place";
import { type Declaration, withLetters } from "../read/preprocessed";
import type { PtxFunction, PtxVariable } from "../read/ptx/module";
import { findDeclarator, isInScope } from "../read/source/declarations";
import { firstIndexWhere } from "../read/source/source";
import { baseName, demangle } from "../read/symbols";
import type { Variable } from "../rules/facts";
import type { SourceReader } from "./sources";

/** Which of several same-named variables of one function it is: the second ends in `_0`. */
const ordinalOf = (symbol: string, name: string): number =>
  Number(/^_(\d+)$/.exec(symbol.slice(symbol.lastIndexOf(name) + name.length))?.[1] ?? -1) + 1;

export function variableFinder(declarations: Declaration[], read: SourceReader) {
  const byName = groupBy(declarations, ({ space, name }) => `${space} ${name}`);
  const byNameAndFile = groupBy(declarations, ({ space, name, file }) => `${space} ${name} ${file}`);
  const inScope = new Map<string, Declaration[]>();

  const placeOf = memoize(({ file, line, name }: Declaration) => {
    const source = read(file);
    return source && findDeclarator(source, line, name);
  });

  function inKernel(key: string, { file, line }: FileLine, ordinal: number): Declaration | undefined {
    const candidates = byNameAndFile.get(`${key} ${file}`) ?? [];
    return candidates[firstIndexWhere(candidates, (declaration) => declaration.line >= line) + ordinal];
  }

  function elsewhere(key: string, scope: string, ordinal: number): Declaration | undefined {
    const candidates = byName.get(key) ?? [];
    const matches =
      inScope.get(`${key} ${scope}`) ??
      candidates.filter(({ file, line }) => {
        const source = candidates.length > 1 ? read(file) : undefined;
        return !source || isInScope(source, line, scope);
      });
    inScope.set(`${key} ${scope}`, matches);
    return matches[ordinal] ?? matches[0];
  }

  function describe(symbol: string, parts: [PtxVariable, ...PtxVariable[]], entry?: PtxFunction): Variable {
    const { space } = parts[0];
    const bytes = parts.reduce((sum, part) => sum + part.bytes, 0);
    const qualified = demangle(symbol);
    const identifier = baseName(qualified);
    const name = withLetters(identifier);
    const owner = qualified.slice(0, Math.max(0, qualified.lastIndexOf("::")));
    const key = `${space} ${name}`;
    const ordinal = ordinalOf(symbol, identifier);
    const kernelLine = entry && owner === demangle(entry.symbol) ? entry.definedAt : undefined;
    const declaration = (kernelLine && inKernel(key, kernelLine, ordinal)) ?? elsewhere(key, baseName(owner), ordinal);
    return { name, symbol, bytes, place: declaration && placeOf(declaration) };
  }

  /** Largest first. The compiler may split a small array into scalars; those are one variable again. */
  return (variables: PtxVariable[], entry?: PtxFunction): Variable[] =>
    Array.from(
      groupBy(variables, ({ symbol }) => symbol.replace(/_\$_\d+$/, "")),
      ([symbol, parts]) => describe(symbol, parts, entry),
    ).sort((a, b) => b.bytes - a.bytes);
}
