// The hovers on a kernel and on its shared and constant variables.
import { codeSpan, escapeMarkdown, prose } from "../../analysis/markdown";
import { originsOf } from "../../analysis/origins";
import { reportKernel } from "../../analysis/report";
import { limitsOf } from "../../gpu/limits";
import { targetLabel } from "../../gpu/target";
import { groupBy } from "../../read/collections";
import { contains, type Point } from "../../read/place";
import { shortName } from "../../read/symbols";
import { staticSharedLimit } from "../../rules/device/static-shared-exceeded";
import type { Variable } from "../../rules/facts";
import { counted, figure, percent } from "../../rules/wording";
import { compiledIn, worstFirst } from "../headline";
import { type KernelGroup, kernelGroupsOf } from "../kernels";
import type { Compiled, Shown, View } from "../view";
import { instanceTable, usageTable } from "./usage-table";

const MAX_VARIABLE_LINES = 6;

/** Shared memory that the source does not declare. */
function hiddenShared({ facts, instance }: Compiled): string | undefined {
  const systemBytes = facts.code && limitsOf(facts.code.built)?.systemSharedBytes;
  if (systemBytes) {
    const parameters = counted(instance.entry?.parameterBytes ?? 0, "byte");
    return `On sm_1x, the parameters (${parameters}) and ${systemBytes} system bytes live in shared memory, so even a kernel with no \`__shared__\` has some.`;
  }
  const reserved = facts.limits?.reservedSharedBytes;
  return reserved
    ? `The system reserves 1 KiB (${figure(reserved)} bytes) more of shared memory a block, which counts toward occupancy only.`
    : undefined;
}

/** A library may compile to a stub where the architecture lacks a feature, and the figures then flatter it. */
const looksEmpty = ({ instance: { entry, kernel } }: Compiled): boolean =>
  !!entry &&
  !!kernel.body &&
  kernel.body.endLine - kernel.body.line > 5 &&
  !/^\s*(?:@\S+\s+)?(?:st|atom|red|call|cp|sust|wmma|multimem)\b/m.test(entry.text);

const staleNote = ({ isStale }: Shown): string | false =>
  isStale && "**Stale**: these figures are from the last text that was saved and compiled.";

function kernelHover(shown: Shown, { compiled, isLibrary }: KernelGroup, views: View[]): string {
  const [worst] = compiled;
  const bySymbol = [...groupBy(compiled, ({ instance }) => instance.symbol).values()];
  const order = shown.analysis.facts;
  const onTargets = [...(bySymbol[0] ?? compiled)].sort((a, b) => order.indexOf(a.facts) - order.indexOf(b.facts));
  const remarks = [
    ...new Set(onTargets.flatMap(({ instance }) => instance.caveats)),
    looksEmpty(worst) &&
      `This kernel writes nothing on ${worst.facts.target.arch}: its code may be switched off for this architecture.`,
    hiddenShared(worst),
    ...originsOf(shown.analysis),
    ...shown.analysis.notes,
  ];
  return [
    isLibrary && `This line brings in ${counted(bySymbol.length, "library kernel")}. The worst:`,
    staleNote(shown),
    usageTable(codeSpan(shortName(worst.instance.name, 40)), onTargets as typeof compiled),
    bySymbol.length > 1 &&
      instanceTable(
        bySymbol.map(([first]) => first),
        onTargets.length > 1,
      ),
    ...(isLibrary ? [] : views.flatMap((view) => view.kernelNotes?.(compiled) ?? [])),
    remarks.flatMap((remark) => (remark ? prose(remark) : [])).join("  \n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

const share = (bytes: number, limit: number): string =>
  Number.isFinite(limit) ? `, ${percent(bytes / limit)} of the limit of ${figure(limit)}` : "";

function variableHover(shown: Shown, point: Point) {
  const isHere = ({ place }: Variable): boolean => place !== undefined && contains(place, point);
  const users = compiledIn(shown.analysis)
    .filter(({ instance }) => instance.sharedVariables.some(isHere))
    .sort(worstFirst);
  const shared = users.flatMap(({ facts, instance }) =>
    instance.sharedVariables.filter(isHere).map((variable) => ({
      variable,
      line:
        `${counted(variable.bytes, "byte")} of shared memory${share(variable.bytes, staticSharedLimit(facts))} on ${escapeMarkdown(targetLabel(facts.target))}. ` +
        `${codeSpan(shortName(instance.name, 48))} uses ${figure(instance.usage.staticSharedBytes ?? 0)} in all.`,
    })),
  );
  const [facts] = shown.analysis.facts;
  const constant = (facts?.constants ?? []).filter(isHere).map((variable) => ({
    variable,
    line: `${counted(variable.bytes, "byte")} of constant memory${share(variable.bytes, facts?.limits?.constantBytes ?? Number.NaN)} for the file.`,
  }));
  const lines = [...shared, ...constant]
    .slice(0, MAX_VARIABLE_LINES)
    .map(({ variable, line }) => `**${codeSpan(variable.name)}**: ${line}`);
  const place = (shared[0] ?? constant[0])?.variable.place;
  return place && { place, markdown: [...lines, staleNote(shown)].filter(Boolean).join("\n\n") };
}

/** `views` add their notes to a kernel's hover. */
export const kernelView = (views: View[]): View => ({
  hover(shown, point) {
    // The name, and the `__global__ void` before it.
    const isOn = ({ place }: KernelGroup): boolean => contains({ ...place, column: 1 }, point);
    const group =
      kernelGroupsOf(shown.analysis).find(({ place }) => contains(place, point)) ??
      kernelGroupsOf(shown.analysis).find(isOn);
    return variableHover(shown, point) ?? (group && { place: group.place, markdown: kernelHover(shown, group, views) });
  },
  register({ handle, at, shownOf }) {
    handle("cudaHeadroom/transcripts", ({ uri }) => shownOf(uri)?.analysis.transcripts ?? []);
    handle("cudaHeadroom/kernelAt", (cursor) => {
      const { shown, kernel = [] } = at(cursor) ?? {};
      const instances = kernel.map(({ facts, instance }) => ({
        ...reportKernel(facts, instance),
        target: targetLabel(facts.target),
        boundThreads: instance.entry?.maxThreads ?? null,
        sharedVariables: instance.sharedVariables.map(({ name, bytes }) => ({ name, bytes })),
      }));
      return shown && instances.length > 0 ? { isStale: shown.isStale, instances } : null;
    });
  },
});
