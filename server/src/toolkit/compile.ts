// The device compile, in two steps, so that each is done only when its input has changed: source to PTX, and PTX to
// ptxas's report.
import { existsSync, linkSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join, parse } from "node:path";
import { type Arch, virtualName } from "../gpu/arch";
import { isAtLeast } from "../gpu/toolkits";
import { fromCString, toCString } from "../read/c-string";
import { readCompilerLog } from "../read/log/compiler-log";
import { errorsIn } from "../read/log/errors";
import type { Problem } from "../read/log/events";
import { type Preprocessed, readPreprocessed } from "../read/preprocessed";
import { FILE_DIRECTIVE } from "../read/ptx/module";
import { cachedBench, cachedStage } from "./cache";
import { hashOf, readText } from "./files";
import { CheckFailure, type Job, type Transcript } from "./job";
import type { Bench, Stage } from "./stage";
import { toolFault } from "./tool-faults";

const MAX_PTX_BYTES = 256 * 2 ** 20;

export interface Translation extends Preprocessed {
  /** Absent where the compile stopped before it. */
  ptx?: string;
  transcript: Transcript;
}

/** Runs nvcc. It throws unless nvcc either succeeded or found fault with the code. */
async function nvcc({ toolkit }: Job, bench: Bench, args: string[]) {
  const { exitCode, stdout, stderr } = await bench.run(toolkit.nvccPath, args);
  const transcript: Transcript = { command: [toolkit.nvccPath, ...args], output: stderr + stdout };
  const { entries, problems } = readCompilerLog(transcript.output);
  const errors = errorsIn(problems);
  const fault = exitCode === 0 ? undefined : toolFault(exitCode, transcript.output, errors);
  if (fault) throw new CheckFailure(fault, transcript);
  return { transcript, entries, errors };
}

/** The build's flags that every step needs. */
export function codeFlags({ build }: Job): string[] {
  return [...build.flags, ...(build.isRelocatable ? ["-rdc=true"] : []), "-Wno-deprecated-gpu-targets"];
}

/** Without a seed, the internal symbols of some files hold the process id. */
export const seedFlags = ({ build, toolkit }: Job): string[] =>
  isAtLeast(toolkit.version, "13.0") && !build.flags.some((flag) => flag.includes("frandom-seed"))
    ? ["--frandom-seed=1"]
    : [];

function readPtxFile(stage: Stage): string | undefined {
  const file = join(stage.folder, "device.ptx");
  if (!existsSync(file)) return undefined;
  if (statSync(file).size > MAX_PTX_BYTES) {
    throw new CheckFailure(`The file's PTX is over the size limit of ${MAX_PTX_BYTES / 2 ** 20} MiB. Split the file.`);
  }
  const withRealPaths = readFileSync(file, "utf8").replace(
    FILE_DIRECTIVE,
    (_, head: string, __, path: string) => `${head}"${toCString(stage.realPath(fromCString(path)))}"`,
  );
  return stage.unstage(withRealPaths).replaceAll("\r\n", "\n");
}

/** gcc deletes its output when it fails. A second name for the file keeps what it wrote up to there. */
function holdPreprocessed({ folder, unit }: Stage): string {
  const own = join(folder, `${parse(unit).name}.cpp1.ii`);
  const held = join(folder, "held");
  writeFileSync(own, "");
  linkSync(own, held);
  return held;
}

/**
 * This failure comes before every guess of an include folder, so it is worth caching. That is safe where the source
 * spells the name out, since the cache then watches for the header to appear.
 */
const isWatchedHeader = (stage: Stage, problem: Problem): boolean =>
  problem.kind === "missing-header" &&
  Boolean(problem.at && readText(stage.realPath(problem.at.file))?.includes(problem.header));

function readUnit(stage: Stage, text: string): Preprocessed {
  const { files, declarations } = readPreprocessed(text, stage.realPath);
  const isStaged = (file = ""): boolean => file.startsWith(stage.folder);
  const own = files
    .filter(({ file }) => !isStaged(file))
    .map((included) => (isStaged(included.includedAt?.file) ? { ...included, includedAt: undefined } : included));
  return { files: own, declarations };
}

/** Compiles the unit's device code to PTX with line info. Like `nvcc -c`, this has ptxas check that PTX. */
export function translate(job: Job, virtual: Arch): Promise<Translation> {
  const lineInfo = job.build.isDebug ? [] : ["-lineinfo"];
  const flags = ["-ptx", `-arch=${virtualName(virtual)}`, ...codeFlags(job), ...lineInfo, ...seedFlags(job)];
  return cachedStage(job, flags, async (stage) => {
    const held = holdPreprocessed(stage);
    const args = [...flags, ...stage.includeArgs, "--keep", "-x", "cu", stage.unit, "-o", "device.ptx"];
    const { transcript: staged, errors } = await nvcc(job, stage, args);
    const transcript = {
      command: staged.command.map((word) => (word === stage.unit ? job.build.unit : stage.unstage(word))),
      output: stage.unstage(staged.output),
    };
    const ptx = readPtxFile(stage);
    if (!ptx?.includes(".target") && errors.length === 0) {
      throw new CheckFailure("nvcc wrote no PTX, and its output could not be understood.", transcript);
    }
    const unit = readUnit(stage, readFileSync(held, "utf8"));
    if (errors.some((error) => isWatchedHeader(stage, error))) renameSync(held, `${held}.ii`);
    return { ...unit, ptx, transcript };
  });
}

/** Runs ptxas on PTX, and then nvlink if the build is relocatable, since only nvlink has the final figures there. */
export function assemble(job: Job, ptx: string, virtual: Arch, real: Arch): Promise<Transcript[]> {
  const args = ["-cubin", "-gencode", `arch=${virtualName(virtual)},code=${real}`, ...codeFlags(job)];
  // Line info changes no figure, so an edit that only moves the device code needs no new run.
  return cachedBench(job, [args, hashOf(ptx.replace(/\t\.loc\t.*/g, ""))], async (bench) => {
    writeFileSync(join(bench.folder, "device.ptx"), ptx);
    const assembled = await nvcc(job, bench, [...args, "--ptxas-options=-v", "device.ptx", "-o", "device.cubin"]);
    if (assembled.errors.length > 0) return [assembled.transcript];
    const entryCount = ptx.match(/^(?:\.visible |\.weak )?\.entry [^;{]*\{/gm)?.length ?? 0;
    if (assembled.entries.filter(({ usage }) => usage.registers !== null).length < entryCount) {
      const message = "ptxas's report could not be understood: it lacks the figures of some kernels.";
      throw new CheckFailure(message, assembled.transcript);
    }
    if (!job.build.isRelocatable || entryCount === 0) return [assembled.transcript];
    const linked = await nvcc(job, bench, ["-dlink", ...args, "-Xnvlink", "-v", "device.cubin", "-o", "linked.cubin"]);
    return [assembled.transcript, linked.transcript];
  });
}
