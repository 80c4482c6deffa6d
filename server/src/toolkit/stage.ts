// nvcc passes paths through `sh`, where `$`, quotes and commas break them or run commands. So it only ever sees a
// plainly named file of ours that includes the user's, and plainly named links to their include folders.
import { symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { gzipSync } from "node:zlib";
import { cached } from "../read/collections";
import { realOrSame } from "./files";
import { CheckFailure, type Job } from "./job";
import { writeMirror } from "./mirror";
import { type RunResult, run } from "./process";
import { whenCoreIsFree } from "./queue";
import { scratchFailure, withScratch } from "./scratch";

/** Without symbolic links, unsaved text can't be compiled. */
export const CAN_COMPILE_BUFFERS = process.platform !== "win32";

export interface Bench {
  /** A temporary folder, which is the programs' working folder. */
  folder: string;
  run: (program: string, args: readonly string[], env?: NodeJS.ProcessEnv) => Promise<RunResult>;
}

export interface Stage extends Bench {
  /** The name to give nvcc, in `folder`. It needs `-x cu`. */
  unit: string;
  /** The build's include flags, made safe. */
  includeArgs: string[];
  /** The user's path for one that a tool printed. */
  realPath: (path: string) => string;
  /** Whether a path that a tool printed leads to unsaved text. */
  isUnsaved: (path: string) => boolean;
  /** Any output, with paths and internal symbols as the user's own build has them. */
  unstage: (text: string) => string;
}

/** Gives `task` a core and a temporary folder. */
export function withBench<T>(job: Job, task: (bench: Bench) => Promise<T>): Promise<T> {
  const { signal, timeoutSeconds, toolkit } = job;
  // The variables' flags are already part of the build.
  const ownEnv = { ...toolkit.env, TMPDIR: ".", NVCC_APPEND_FLAGS: undefined, NVCC_PREPEND_FLAGS: undefined };
  const runIn = async (cwd: string, program: string, args: readonly string[], env?: NodeJS.ProcessEnv) => {
    const result = await run(program, args, { cwd, scratch: cwd, signal, timeoutSeconds, env: { ...ownEnv, ...env } });
    const full = result.exitCode !== 0 && /No space left on device|Disk quota exceeded/.exec(result.stderr);
    if (full) throw scratchFailure(full[0]);
    return result;
  };
  return whenCoreIsFree(job, () => withScratch((folder) => task({ folder, run: runIn.bind(null, folder) })));
}

/** nvcc names anonymous namespaces after the CRC-32 of the file's path, which a gzip trailer holds. */
const pathCrc = (path: string): string => gzipSync(path).subarray(-8, -4).reverse().toString("hex");

/** Drops `..`, minding that after a link it leads somewhere else than it reads. */
function withoutDots(path: string): string {
  const tidy = resolve(path);
  if (!path.includes("..")) return tidy;
  return realOrSame(path) === realOrSame(tidy) ? tidy : realOrSame(path);
}

function includeLine(path: string): string {
  if (/["\r\n]/.test(path)) {
    throw new CheckFailure(`nvcc can't compile a path with a quote or line break in it: ${path}`);
  }
  return `#include "${path}"\n`;
}

function prepare(job: Job, bench: Bench): Stage {
  const { build, buffers } = job;
  const { folder } = bench;
  const links = new Map<string, string>();
  const linkName = (realFolder: string): string => {
    const name = `__headroom_${links.size}__`;
    links.set(name, realFolder);
    return name;
  };

  const searched = build.includes.filter(({ flag }) => flag !== "-include");
  const mirror = buffers.size > 0 && CAN_COMPILE_BUFFERS ? linkName("") : "";
  if (mirror) writeMirror(join(folder, mirror), buffers, [dirname(build.unit), ...searched.map(({ path }) => path)]);

  const includeArgs = searched.flatMap(({ flag, path }) => {
    if (!CAN_COMPILE_BUFFERS || /^[\w/.+-]+$/.test(path)) return [flag, mirror + path];
    const name = linkName(path);
    symlinkSync(mirror + path, join(folder, name));
    return [flag, name];
  });

  const unit = basename(build.unit).replace(/[^\w.]/g, "_");
  const forced = build.includes.filter(({ flag }) => flag === "-include").map(({ path }) => path);
  const lines = [...forced, build.unit].map((path) => includeLine(isAbsolute(path) ? mirror + path : path));
  writeFileSync(join(folder, unit), lines.join(""));

  const unlink = (text: string): string =>
    text
      .replaceAll(`${folder}/__headroom_`, "__headroom_")
      .replace(/(?:\.\/)?(__headroom_\d+__)/g, (all, name) => links.get(name) ?? all);
  const absolute = (path: string): string => (isAbsolute(path) ? path : folder + sep + path);
  const stagedCrc = pathCrc(join(folder, unit));
  const ownCrc = pathCrc(realOrSame(build.unit));
  return {
    ...bench,
    unit,
    includeArgs,
    realPath: cached((path) => withoutDots(absolute(unlink(path)))),
    isUnsaved: (path) => realOrSame(absolute(path)).startsWith(folder),
    unstage: (text) => unlink(text).replaceAll(stagedCrc, ownCrc),
  };
}

/** Gives `task` the job's unit, ready for nvcc. */
export const withStage = <T>(job: Job, task: (stage: Stage) => Promise<T>): Promise<T> =>
  withBench(job, (bench) => task(prepare(job, bench)));
