// Turns a log's runs into the Facts that the rules read. Every place is a line of the log.
import { type Arch, plainArch } from "../../gpu/arch";
import type { Block } from "../../gpu/block";
import { binaryFor, codeThatRuns } from "../../gpu/compatibility";
import { limitsOf } from "../../gpu/limits";
import type { Target } from "../../gpu/target";
import type { Build } from "../../read/build";
import { memoize } from "../../read/collections";
import type { LogEntry, Problem } from "../../read/log/events";
import { type Place, startOfLine } from "../../read/place";
import { kernelName } from "../../read/symbols";
import { codeFor, compileAs } from "../../rules/build/code";
import { archFactsOf } from "../../rules/build/facts";
import type { Code, Facts, Instance, ToolkitFacts } from "../../rules/facts";
import type { Launch } from "../../rules/launch/facts";
import { buildOf, type LoggedBuild } from "./builds";
import type { Digest } from "./digest";
import { type Compile, type Run, SOME_TESLA, UNKNOWN_ARCH } from "./runs";

export interface Setting {
  file: string;
  toolkit: ToolkitFacts | undefined;
  gpus: Target[];
  block: Block | undefined;
}

export const isKnownArch = (arch: string): boolean => arch !== UNKNOWN_ARCH && arch !== SOME_TESLA;

export const nameOf = ({ symbol }: LogEntry): string => (symbol ? kernelName(symbol) : "(unnamed kernel)");

function instanceOf(entry: LogEntry, file: string, { isDebug, isRelocatable }: Build): Instance {
  const { symbol, tool, usage, followers, logLine } = entry;
  const isProvisional = tool === "ptxas" && (isRelocatable || symbol.startsWith("__nv_static_"));
  // With these flags a function is printed once, anywhere, so it need not be this kernel's.
  const spillingCallees = isDebug || isRelocatable ? [] : followers.filter((callee) => callee.spillStoreBytes > 0);
  const total = (key: "spillStoreBytes" | "spillLoadBytes"): number | null =>
    spillingCallees.reduce((sum: number | null, callee) => (sum ?? 0) + callee[key], usage[key]);
  return {
    symbol,
    name: nameOf(entry),
    kernel: { place: startOfLine(file, logLine) },
    usage: { ...usage, spillStoreBytes: total("spillStoreBytes"), spillLoadBytes: total("spillLoadBytes") },
    figures: isProvisional ? "provisional" : "exact",
    caveats: isProvisional
      ? ["Under `-rdc` ptxas's figures are provisional: the device link prints the final ones with `-Xnvlink -v`."]
      : [],
    spillingCallees,
    sharedVariables: [],
  };
}

function launchAt(place: Place, block: Block, symbol?: string): Launch {
  return { symbol, place, gridPlace: place, blockPlace: place, grid: [null, null, null], block, dynamicSharedBytes: 0 };
}

interface Part {
  target: Target;
  code: Code | undefined;
  entries?: LogEntry[];
  problems?: Problem[];
  isLaunched?: boolean;
}

function toFacts({ file, toolkit, gpus, block }: Setting, compile: LoggedBuild, part: Part): Facts {
  const { target, code, entries = [], problems = [], isLaunched } = part;
  const { build, defaultArch, isWhole } = compile;
  const instances = entries.map((entry) => instanceOf(entry, file, build));
  const launches =
    block && isLaunched ? instances.map(({ kernel, symbol }) => launchAt(kernel.place, block, symbol)) : [];
  const targets = gpus.length ? gpus : [target].filter(({ arch }) => isKnownArch(arch));
  const arch = archFactsOf(build, targets, "log", defaultArch);
  return {
    file,
    target,
    isTarget: true,
    limits: limitsOf(target.arch),
    code,
    build,
    toolkit,
    instances,
    files: [],
    libraryOrigin: () => undefined,
    constants: [],
    fileConstantBytes: null,
    problems: problems.map((problem) => ({ ...problem, place: startOfLine(file, problem.logLine), related: [] })),
    ptx: undefined,
    arch: isWhole ? arch : { ...arch, codes: [], naming: "per-target" },
    host: { state: "checked", launches },
    budgets: [],
    source: () => undefined,
  };
}

function codeOf({ arch }: Run, { codes }: Compile): Code | undefined {
  const built = codes.find((code) => code.kind === "binary" && code.arch === arch) ?? binaryFor(arch);
  return arch === UNKNOWN_ARCH ? undefined : compileAs(built, arch);
}

const binariesOf = memoize(({ runs }: Compile) =>
  [...new Set(runs.map(({ arch }) => arch))].filter(isKnownArch).map(binaryFor),
);

/** The architecture of the binary in the log that `gpu` would run. */
const servingArch = (compile: Compile, gpu: Target): Arch | undefined =>
  codeThatRuns(binariesOf(compile), gpu.arch)?.arch;

/** Figures hold for a GPU only if it runs that very binary. An error stops the build for every GPU. */
function partsOf(run: Run, compile: Compile, gpus: Target[]): Part[] {
  const { entries, problems } = run;
  const code = codeOf(run, compile);
  const served = gpus.filter((gpu) => servingArch(compile, gpu) === run.arch);
  if (served.length) return served.map((target) => ({ target, code, entries, problems, isLaunched: true }));
  const own = { arch: isKnownArch(run.arch) && !entries.length ? plainArch(run.arch) : run.arch };
  const unserved = gpus.find((gpu) => !servingArch(compile, gpu));
  if (!unserved) return [{ target: own, code, entries, problems, isLaunched: gpus.length === 0 }];
  return [
    { target: own, code, entries },
    { target: unserved, code, problems },
  ];
}

export function factsOf(setting: Setting, compile: Compile): Facts[] {
  const { gpus } = setting;
  const ofRuns = compile.runs.flatMap((run) => partsOf(run, compile, gpus));
  // The flags alone tell whether a GPU has any code to run.
  const withoutRun = compile.isWhole ? gpus.filter((gpu) => !servingArch(compile, gpu)) : [];
  const ofFlags = withoutRun.map((target) => ({ target, code: codeFor(compile.codes, target.arch) }));
  return [...ofRuns, ...ofFlags].map((part) => toFacts(setting, compile, part));
}

/** A launch of no kernel in particular. */
export function blockFactsOf(digest: Digest, target: Target, block: Block): Facts {
  const setting = { file: digest.file, toolkit: undefined, gpus: [target], block };
  const code = compileAs(binaryFor(target.arch), target.arch);
  const facts = toFacts(setting, buildOf(digest, undefined, []), { target, code });
  return { ...facts, host: { state: "checked", launches: [launchAt(startOfLine(digest.file, 1), block)] } };
}
