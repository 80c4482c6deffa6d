import { cached, groupBy } from "../collections";
import { baseName, demangle, kernelName } from "../symbols";
import type { InstanceOf } from "./trace";

const LAMBDA_TAG = /__nv_h?dl_wrapper_t</;

/** Gives the instance, among `symbols`, that a host symbol stands for. The two compilers mangle some names differently. */
export function instanceFinder(symbols: readonly string[]): InstanceOf {
  const byName = groupBy(symbols, demangle);
  const withLambdas = groupBy(
    symbols.filter((symbol) => demangle(symbol).includes("{lambda")),
    (symbol) => baseName(demangle(symbol)),
  );
  const only = (found: readonly string[] = []): string | undefined => (found.length === 1 ? found[0] : undefined);

  function find(hostSymbol: string): string | undefined {
    const name = demangle(hostSymbol);
    if (!LAMBDA_TAG.test(name)) return only(byName.get(name));
    // On the host, a lambda's type is a wrapper that names the function it is written in.
    const candidates = withLambdas.get(baseName(name)) ?? [];
    const writtenIn = (symbol: string): string =>
      /(\w+)(?:<.*?>)?(?:\(.*?\))?( const)?::\{lambda/.exec(kernelName(symbol))?.[1] ?? "";
    return only(candidates) ?? only(candidates.filter((symbol) => name.split(/\W+/).includes(writtenIn(symbol))));
  }

  const known = new Set(symbols);
  const found = cached(find);
  return (hostSymbol) => (known.has(hostSymbol) ? hostSymbol : found(hostSymbol));
}
