// Has the host compiler work out launch sizes. It replays the host's steps of `nvcc -c` and none of the device's, so
// it costs less than a build and works where ptxas has failed.
import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type Arch, virtualName } from "../gpu/arch";
import { fromCString } from "../read/c-string";
import { cached } from "../read/collections";
import { instanceFinder } from "../read/host/instances";
import { addProbes, type HostSite } from "../read/host/probes";
import { readHostSteps } from "../read/host/steps";
import { readTrace, type Trace } from "../read/host/trace";
import { cachedStage } from "./cache";
import { codeFlags, seedFlags } from "./compile";
import { CheckFailure, type Job } from "./job";
import type { Stage } from "./stage";

export interface HostQuestion {
  /** What host code sees as `__CUDA_ARCH_LIST__`. */
  virtuals: Arch[];
  /** The user's own files. Launches in others, such as CUB's, are left alone. */
  files: string[];
  /** The instances of the device compile. */
  symbols: string[];
}

export type HostTrace = Trace & { sites: HostSite[] };

/** They come after the build's own flags, and so override them. */
const FOLDING_FLAGS = [
  // Carry constants into wrappers, by inlining them or else by making a copy for each caller.
  "-O2 -finline -fno-semantic-interposition -fipa-cp-clone --param=ipa-cp-eval-threshold=1",
  // GCC does neither for a call that it guesses to be rare, such as one on the way to `exit`, or any in `main`.
  "-Dmain=main$ -fno-guess-branch-probability -fno-ipa-profile",
  // Keep one copy of a launch, under the conditions that its author wrote.
  "-fno-thread-jumps --param=max-jump-thread-duplication-stmts=0 -fno-tree-ch -fno-partial-inlining -fno-ipa-icf",
  // Kernel templates have lost their bodies, which is an error only by pedantry.
  "-fpermissive -w",
  // These passes come after the dump, and the first takes quadratic time in a function with many launches.
  "-fno-dse -fno-gcse -fno-schedule-insns -fno-schedule-insns2",
  "-g0 -fno-lto -fno-sanitize=all -fno-profile-arcs -fno-tree-vectorize -fno-tree-slp-vectorize",
].flatMap((line) => line.split(" "));

/** Throws with the program's first error. */
async function runStep(stage: Stage, [program = "", ...args]: string[], path?: string): Promise<string> {
  const { exitCode, stderr } = await stage.run(program, args, path === undefined ? {} : { PATH: path });
  if (exitCode === 0) return stderr;
  const output = stage.unstage(stderr);
  const cause = /^.*\b(?:error|fatal)\b.*/im.exec(output)?.[0] ?? `exit status ${exitCode}`;
  throw new CheckFailure(`${basename(program)} stopped on the host code: ${cause}`, {
    command: [program, ...args],
    output,
  });
}

/** Null where the host compiler is not GCC. */
export function traceHostCode(job: Job, question: HostQuestion): Promise<HostTrace | null> {
  const { virtuals, files, symbols } = question;
  const archFlags = virtuals.map(virtualName).map((name) => `-gencode=arch=${name},code=${name}`);
  return cachedStage(job, ["host", FOLDING_FLAGS, question], async (stage) => {
    const flags = [...archFlags, ...codeFlags(job), ...seedFlags(job), ...stage.includeArgs];
    const steps = readHostSteps(
      await runStep(stage, [job.toolkit.nvccPath, "-dryrun", "-c", ...flags, "-x", "cu", stage.unit]),
    );
    if (!steps) return null;
    await runStep(stage, steps.preprocess, steps.path);
    await runStep(stage, steps.translate, steps.path);

    // Latin-1 keeps every byte as it is, whatever the source's encoding.
    const read = (name: string): string => readFileSync(join(stage.folder, name), "latin1");
    const own = new Set(files);
    const ownFile = cached((marked) => {
      const file = stage.realPath(fromCString(Buffer.from(marked, "latin1").toString()));
      return own.has(file) ? file : undefined;
    });
    const { text, sites } = addProbes(read(steps.hostFile), ownFile);
    if (sites.length === 0) return { sites, launches: [], escaped: [] };

    writeFileSync(join(stage.folder, "probed.cpp"), text, "latin1");
    const outputs = ["-S", "-fdump-tree-optimized-asmname-blocks-uid=probed.dump", "probed.cpp", "-o", "probed.s"];
    writeFileSync(join(stage.folder, "probed.dump"), "");
    await runStep(stage, [...steps.compile, ...FOLDING_FLAGS, ...outputs], steps.path);
    return { sites, ...readTrace(read("probed.dump"), read("probed.s"), instanceFinder(symbols)) };
  });
}
