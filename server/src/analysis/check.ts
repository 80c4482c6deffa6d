// One file in, its Analysis out. The editor and the CLI both come through here.
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { describeGuesses } from "../project/guess";
import { planChecks } from "../project/plan";
import { whenStored } from "../toolkit/cache";
import { assertCompilable } from "../toolkit/files";
import { NoToolkit } from "../toolkit/find";
import { CheckFailure } from "../toolkit/job";
import { storeProblem } from "../toolkit/store";
import { analyseAccesses, traceAhead } from "./accesses";
import { type Gathered, gatherAll } from "./facts";
import { findingsOf } from "./findings";
import { compileWithGuesses, findToolkitAndBuild } from "./first-compile";
import { withHeaderFixes } from "./header-fix";
import { findLaunches } from "./launches";
import { outcomeOf } from "./outcome";
import { sourceReader } from "./sources";
import { type Analysis, type CheckRequest, emptyAnalysis } from "./types";
import { uncompiledNote } from "./uncompiled";

/** If the rest is known this soon, from the cache, the device findings are not shown apart. */
const PROGRESS_DELAY_MS = 15;

async function conclude(base: Analysis, gathered: Gathered[], { project, signal }: CheckRequest): Promise<Analysis> {
  const facts = gathered.map((step) => step.facts);
  const compiled = facts.find(({ ptx }) => ptx);
  const { state, reason } = compiled?.host ?? {};
  const notes = [
    ...base.notes,
    reason && (state === "checked" ? reason : `Launches were not checked: ${reason}`),
    base.build?.isDebug && "These are debug figures: `-G` turns optimisation off, so a release build differs.",
    uncompiledNote(facts),
    ...(await analyseAccesses(facts, project.settings, signal)),
    base.job?.useCache && storeProblem(),
  ];
  const findings = await withHeaderFixes(findingsOf(facts, project.settings), facts, project);
  // Read now, so that a view can tell when the text under a fix has changed.
  const fixes = [
    ...findings.flatMap(({ fixes = [] }) => fixes),
    ...base.offers.flatMap((it) => ("fix" in it ? it.fix : [])),
  ];
  for (const { file } of fixes.flatMap(({ edits }) => edits)) facts[0]?.source(file);
  return {
    ...base,
    ...outcomeOf(facts),
    facts,
    findings,
    notes: notes.filter((note) => typeof note === "string"),
    transcripts: gathered.flatMap(({ transcripts }) => transcripts),
    dependencies: [...new Set([...base.dependencies, ...facts.flatMap(({ files }) => files)])],
  };
}

/** `advance` is told all that is known so far, which a failure then keeps. */
async function analyse(request: CheckRequest, advance: (known: Partial<Analysis>) => Analysis): Promise<Analysis> {
  const { file, project, buffers = new Map(), decoded = [], useCache = true, priority = 0 } = request;
  const { signal = new AbortController().signal, onProgress } = request;
  const { timeoutSeconds, budgets } = project.settings;
  if (project.problems.length > 0) throw new CheckFailure(project.problems.join(" "));
  if (!buffers.has(file) || existsSync(file)) assertCompilable(file);
  const source = sourceReader(new Map([...buffers, ...decoded]));
  // Read now, so that it is the text that gets compiled.
  source(file);

  const { toolkit, ...found } = await findToolkitAndBuild(file, project, signal);
  const known = advance({ toolkit });
  const { arch, steps } = await planChecks(found.build, project, toolkit);
  const dependencies = [...known.dependencies, ...found.dependencies, found.build.unit];
  advance({ build: found.build, targets: arch.targets, targetOrigin: arch.targetOrigin, dependencies });

  const context = { file, arch, budgets, source };
  // Where no target has code, the build's own architectures are all there is to compile.
  const hasTargetCode = steps.some(({ isTarget, code }) => isTarget && code);
  const firstSteps = steps.filter(({ isTarget }) => isTarget || !hasTargetCode);
  const firstJob = { toolkit, build: found.build, buffers, signal, timeoutSeconds, useCache, priority };
  const { job, gathered } = await compileWithGuesses(firstJob, firstSteps, context, project);
  const guessed = describeGuesses(job.build, project);
  const notes = [...known.notes, ...found.notes, ...guessed.notes];
  const base = advance({ job, build: job.build, notes, offers: [...found.offers, ...guessed.offers] });
  const early = async (): Promise<Analysis> => advance(await conclude(base, gathered, request));
  if (request.isDeviceOnly) return whenStored().then(early);

  // Source that does not compile for a target has no more to tell.
  const launcher = gathered.find(({ facts }) => facts.ptx)?.facts;
  const laterJob = { ...job, priority: priority - 0.5 };
  const laterSteps = launcher ? steps.filter((step) => !firstSteps.includes(step)) : [];
  const isSlow = delay(PROGRESS_DELAY_MS, true);
  const launches = launcher && findLaunches(laterJob, launcher);
  const others = gatherAll(laterJob, laterSteps, context);
  const rest = Promise.allSettled([launches, others]);
  if (onProgress && (await Promise.race([rest, isSlow])) === true) onProgress(await early());
  const compiled = gathered.map(({ facts }) => facts);
  // The compiles must clean up before any failure is thrown, and this one comes again in `conclude`.
  await traceAhead(compiled, project.settings, signal).catch(() => {});
  if ((await rest).some(({ status }) => status === "rejected")) await early();

  const host = (await launches) ?? { state: "not-checked", reason: "the file does not compile.", launches: [] };
  const all = [...gathered, ...(await others)].map((step) => ({ ...step, facts: { ...step.facts, host } }));
  await whenStored();
  return conclude(base, all, request);
}

/** Rejects only when it is cancelled: any other failure is an Analysis that says why the file was not checked. */
export async function checkFile(request: CheckRequest): Promise<Analysis> {
  const { file, project, signal } = request;
  let known: Analysis = { ...emptyAnalysis(file), notes: project.notes, dependencies: [file, project.settingsFile] };
  try {
    return await analyse(request, (more) => {
      known = { ...known, ...more };
      return known;
    });
  } catch (error) {
    signal?.throwIfAborted();
    const failure =
      error instanceof CheckFailure ? error : new CheckFailure(`CUDA Headroom failed: ${(error as Error).stack}`);
    return {
      ...known,
      status: "not-checked",
      reason: failure.message,
      offers: error instanceof NoToolkit ? [{ kind: "find-nvcc", message: error.message }] : known.offers,
      transcripts: [...known.transcripts, ...(failure.transcript ? [failure.transcript] : [])],
    };
  }
}
