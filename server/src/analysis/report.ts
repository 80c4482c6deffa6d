import { maxBlockThreads } from "../gpu/occupancy";
import { relativePath } from "../project/paths";
import { cached } from "../read/collections";
import type { FileLine } from "../read/place";
import type { Facts, Instance } from "../rules/facts";
import { needsOf } from "../rules/launch/fit";
import { reportLaunches } from "../rules/launch/report";
import type { Finding } from "../rules/rule";
import type { Report, ReportFinding, ReportKernel } from "./report-types";
import type { Analysis } from "./types";

type PathStyle = (file: string) => string;

const withPath = <T extends FileLine>(item: T, pathOf: PathStyle): T => ({ ...item, file: pathOf(item.file) });

/** Null where the registers or the limits are not known. */
export function largestBlock({ limits }: Facts, instance: Instance): number | null {
  const needs = needsOf(instance);
  return limits && needs ? maxBlockThreads(limits, needs) : null;
}

export function reportKernel(facts: Facts, instance: Instance, pathOf: PathStyle = String): ReportKernel {
  const { name, symbol, kernel, usage, figures } = instance;
  return {
    name,
    symbol,
    file: pathOf(kernel.place.file),
    line: kernel.place.line,
    unit: pathOf(facts.build.unit),
    arch: facts.target.arch,
    ...usage,
    maxBlockThreads: largestBlock(facts, instance),
    figures,
    isLibrary: kernel.broughtInAt !== undefined,
    launches: reportLaunches(facts, instance).map((launch) => withPath(launch, pathOf)),
  };
}

function reportFinding(finding: Finding, pathOf: PathStyle): ReportFinding {
  const { rule, severity, message, kernel = null, archs, place, data = {}, related = [], fixes = [] } = finding;
  return {
    rule,
    severity,
    message,
    kernel,
    arch: archs[0] ?? null,
    archs,
    ...withPath(place, pathOf),
    data,
    related: related.map((other) => ({ ...withPath(other.place, pathOf), message: other.message })),
    fixes: fixes.map(({ title, edits }) => ({ title, edits: edits.map((edit) => withPath(edit, pathOf)) })),
  };
}

/** Paths are relative to `folder`, or absolute without one. */
export function toReport(analyses: readonly Analysis[], folder?: string): Report {
  const pathOf: PathStyle = cached((file) => (folder === undefined ? file : relativePath(file, folder)));
  const targetFacts = analyses.flatMap(({ facts }) => facts).filter(({ isTarget }) => isTarget);
  return {
    schemaVersion: 1,
    toolkit: { version: analyses.find(({ toolkit }) => toolkit)?.toolkit?.version ?? null },
    files: analyses.map(({ file, status, reason, build, notes }) => ({
      file: pathOf(file),
      status,
      reason,
      build: build?.origin ?? null,
      notes,
    })),
    kernels: targetFacts.flatMap((facts) => facts.instances.map((instance) => reportKernel(facts, instance, pathOf))),
    findings: analyses.flatMap(({ findings }) => findings).map((finding) => reportFinding(finding, pathOf)),
  };
}
