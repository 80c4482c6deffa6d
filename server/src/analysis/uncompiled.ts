// A template that nothing instantiates, or a kernel under a false `#if`, has no figures. It must not pass for checked.
import { memoize } from "../read/collections";
import { writtenKernels } from "../read/source/kernels";
import type { Facts } from "../rules/facts";
import { listed } from "../rules/wording";

const MAX_NAMED = 4;

/** The kernels of the checked file that no target has an instance of. Empty unless the compile gave figures. */
export const uncompiledKernels = memoize((all: readonly Facts[]) => {
  const facts = all.find(({ code, isTarget }) => code && isTarget);
  const source = facts?.source(facts.file);
  if (!facts?.ptx || !source) return [];
  const isAssembled = facts.instances.length > 0 || ![...facts.ptx.functions.values()].some(({ isEntry }) => isEntry);
  if (!isAssembled) return [];
  const places = all.flatMap(({ instances }) => instances.map(({ kernel }) => kernel.place));
  const lines = new Set(places.filter(({ file }) => file === source.file).map(({ line }) => line));
  return writtenKernels(source, lines);
});

export function uncompiledNote(all: readonly Facts[]): string | undefined {
  const names = [...new Set(uncompiledKernels(all).map(({ name }) => `\`${name}\``))];
  const shown =
    names.length > MAX_NAMED ? [...names.slice(0, MAX_NAMED - 1), `${names.length - MAX_NAMED + 1} more`] : names;
  return names[0] && `Not checked, as this build compiles no instance: ${listed(shown)}.`;
}
