import { plainArch } from "../gpu/arch";
import { groupBy } from "../read/collections";
import type { TracedLaunch } from "../read/host/trace";
import { placeKey } from "../read/place";
import { headBefore } from "../read/source/kernels";
import { placeSites } from "../read/source/launch-places";
import { type LaunchSyntax, writtenLaunches } from "../read/source/launches";
import type { Source } from "../read/source/source";
import { tokensOf } from "../read/source/tokens";
import { baseName, kernelName } from "../read/symbols";
import type { Facts } from "../rules/facts";
import type { Dim3, Exposure, Launch, LaunchFacts } from "../rules/launch/facts";
import { registersExceeded } from "../rules/launch/registers-exceeded";
import { type HostTrace, traceHostCode } from "../toolkit/host";
import { CheckFailure, type Job } from "../toolkit/job";
import { gatherFacts } from "./facts";
import { literalLaunches } from "./launches-literal";

/** Values of `cudaFuncAttribute`. */
const MAX_DYNAMIC_SHARED = 8;
const NON_PORTABLE_CLUSTER = 14;

function toLaunch({ symbol, sizes, guard, attributes }: TracedLaunch, syntax: LaunchSyntax): Launch {
  const dims = (start: number): Dim3 => [sizes[start] ?? null, sizes[start + 1] ?? null, sizes[start + 2] ?? null];
  const valuesOf = (wanted: number): (number | null)[] =>
    attributes.filter(({ attribute }) => (attribute ?? wanted) === wanted).map(({ value }) => value);
  const { place, kernelPlace, gridPlace, blockPlace, sharedPlace } = syntax;
  return {
    place,
    kernelPlace,
    gridPlace,
    blockPlace,
    sharedPlace,
    symbol,
    grid: dims(0),
    block: dims(3),
    dynamicSharedBytes: sizes[6] ?? null,
    cluster: sizes[7] === 0 ? undefined : dims(7),
    guard,
    optInBytes: [...new Set(valuesOf(MAX_DYNAMIC_SHARED))],
    mayAllowLargeClusters: valuesOf(NON_PORTABLE_CLUSTER).some((value) => value !== 0),
  };
}

/** Without the suffix of GCC's copy of a function, or of our name for `main`. */
const callerName = ({ caller }: TracedLaunch): string =>
  kernelName(caller.replace(/\..*/, "")).replace("main$", "main");

const unknowns = ({ sizes }: TracedLaunch): number => sizes.filter((size) => size === null).length;

/** In the order of the source, and at one place the best known first. */
function placeLaunches(trace: HostTrace, sources: Source[]): Launch[] {
  const places = placeSites(trace.sites, sources);
  const placed = trace.launches
    .toSorted((a, b) => a.site - b.site || unknowns(a) - unknowns(b))
    .flatMap((traced) => {
      const site = trace.sites[traced.site];
      const syntax = site && places.get(site);
      return syntax ? [{ launch: toLaunch(traced, syntax), traced }] : [];
    });
  return [...groupBy(placed, ({ launch }) => placeKey(launch.place)).values()].flatMap((here) => {
    if (here.length === 1) return here[0].launch;
    const hasSeveralCallers = new Set(here.map(({ traced }) => callerName(traced))).size > 1;
    const variants = groupBy(here, ({ launch: { symbol, grid, block, dynamicSharedBytes, cluster, optInBytes } }) =>
      JSON.stringify([symbol, grid, block, dynamicSharedBytes, cluster, optInBytes]),
    );
    return [...variants.values()].map(([{ launch, traced }]) => ({
      ...launch,
      caller: hasSeveralCallers && variants.size > 1 ? callerName(traced) : undefined,
    }));
  });
}

/** The names that follow `__global__` in a declaration. */
function kernelsDeclaredIn(source: Source): string[] {
  if (!source.text.includes("__global__")) return [];
  const tokens = tokensOf(source);
  const isKernel = (index: number): boolean =>
    headBefore(tokens, index).some((at) => tokens[at]?.text === "__global__");
  return tokens.flatMap(({ text }, index) => (tokens[index + 1]?.text === "(" && isKernel(index) ? [text] : []));
}

function exposuresOf({ instances, build }: Facts, trace: HostTrace, sources: Source[]): Map<string, Exposure> {
  const inHeaders = new Set(sources.filter(({ file }) => file !== build.unit).flatMap(kernelsDeclaredIn));
  const exposures = new Map(trace.escaped.map((symbol): [string, Exposure] => [symbol, "address"]));
  for (const { symbol, name, kernel } of instances) {
    if (kernel.place.file !== build.unit || inHeaders.has(baseName(name))) exposures.set(symbol, "header");
  }
  return exposures;
}

/** Compiles again without `-G`, if a launch has too few registers with it. */
async function registersWithoutDebug(job: Job, facts: Facts): Promise<Map<string, number> | undefined> {
  const { build, code, target, isTarget, file, arch, budgets, source } = facts;
  if (!build.isDebug || registersExceeded.check(facts, [facts]).length === 0) return undefined;
  const flags = build.flags.filter((flag) => flag !== "-G" && flag !== "--device-debug");
  const release = { ...job, build: { ...build, flags, isDebug: false } };
  const { instances } = (await gatherFacts(release, { target, isTarget, code }, { file, arch, budgets, source })).facts;
  return new Map(instances.map(({ symbol, usage }) => [`${code?.real} ${symbol}`, usage.registers ?? 0]));
}

/** What the host code does with the kernels. It rejects only when it is cancelled. */
export async function findLaunches(job: Job, facts: Facts): Promise<LaunchFacts> {
  const { files, instances, code } = facts;
  const sources = files.flatMap((file) => facts.source(file) ?? []);
  if (sources.every((source) => writtenLaunches(source).length === 0)) return { state: "checked", launches: [] };

  const built = job.build.codes
    .map(({ virtual }) => virtual)
    .filter((arch) => job.toolkit.archs.includes(plainArch(arch)));
  const virtuals = built.length > 0 ? [...new Set(built)] : [code?.virtual ?? job.toolkit.defaultArch];
  try {
    const trace = await traceHostCode(job, { virtuals, files, symbols: instances.map(({ symbol }) => symbol) });
    if (!trace) return literalLaunches(sources, instances);
    const host: LaunchFacts = {
      state: "checked",
      launches: placeLaunches(trace, sources),
      exposures: exposuresOf(facts, trace, sources),
      variesByArch: sources.some(({ text }) => text.includes("__CUDA_ARCH__")),
    };
    return { ...host, registersWithoutDebug: await registersWithoutDebug(job, { ...facts, host }) };
  } catch (error) {
    if (!(error instanceof CheckFailure)) throw error;
    return { state: "not-checked", reason: error.message, launches: [] };
  }
}
