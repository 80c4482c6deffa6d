// What each release of the toolkit can compile.
import { type Arch, archNumber, archSuffix, plainArch } from "./arch";
import { GPUS } from "./limits";

export interface ToolkitReach {
  version: string;
  /** Without suffixes, lowest first. */
  archs: readonly Arch[];
}

const sortable = (version: string): string => version.replace(/\d+/g, (digits) => digits.padStart(6, "0"));

/** Whether the release `version` is `release` or later. */
export const isAtLeast = (version: string, release: string): boolean => sortable(version) >= sortable(release);

/** `13.0` of `13.0.88`. */
export const releaseOf = (version: string): string => version.split(".", 2).join(".");

/** The first architecture and the first toolkit release that take each suffix. */
export const SUFFIX_SINCE = {
  "": { arch: 0, release: "0" },
  a: { arch: 90, release: "12.0" },
  f: { arch: 100, release: "12.9" },
};

export function canCompile({ version, archs }: ToolkitReach, arch: Arch): boolean {
  const since = SUFFIX_SINCE[archSuffix(arch)];
  return archs.includes(plainArch(arch)) && archNumber(arch) >= since.arch && isAtLeast(version, since.release);
}

export const isTooOld = ({ archs }: ToolkitReach, arch: Arch): boolean =>
  archs.every((known) => archNumber(known) > archNumber(arch));

/** `arch` itself, else the newest one below it that the toolkit compiles, else the toolkit's oldest. */
export const nearestCompilable = (toolkit: ToolkitReach, arch: Arch): Arch =>
  canCompile(toolkit, arch)
    ? arch
    : (toolkit.archs.findLast((known) => archNumber(known) <= archNumber(arch)) ?? toolkit.archs[0] ?? arch);

/** What nvcc builds when no flag names an architecture. */
export function defaultArchOf(version: string): Arch {
  if (isAtLeast(version, "13.0")) return "sm_75";
  if (isAtLeast(version, "11.0")) return "sm_52";
  if (isAtLeast(version, "9.0")) return "sm_30";
  return isAtLeast(version, "6.5") ? "sm_20" : "sm_10";
}

/** By the table of GPUs, for a toolkit that can't be asked. */
export function archsOfRelease(version: string): Arch[] {
  const release = releaseOf(version);
  const compiled = GPUS.filter(
    ({ toolkits }) => isAtLeast(release, toolkits.first) && isAtLeast(toolkits.last ?? release, release),
  );
  return compiled.map(({ arch }) => arch);
}
