import { type Arch, archNumber, archSuffix, plainArch } from "../../gpu/arch";
import { limitsOf } from "../../gpu/limits";
import { targetLabel } from "../../gpu/target";
import type { Place } from "../../read/place";
import { archFix } from "../build/arch-fix";
import type { Facts, Instance } from "../facts";
import { dynamicSharedFix } from "../launch/dynamic-shared-fix";
import type { Draft, Rule } from "../rule";
import { figure, sentences } from "../wording";
import { lowerLimit, madeUpOf, onLargest, onTarget, overLimit, problemsOfKind, subjectOf, totalBytes } from "./subject";

const TESLA_LIMIT_BYTES = 16384;
const USUAL_LIMIT_BYTES = 49152;

/** From toolkit 13, `a` architectures allow the whole opt-in size as static memory. */
const liftsOnSuffix = (toolkit: Facts["toolkit"]): boolean => Number.parseInt(toolkit?.version ?? "13", 10) >= 13;

/** Infinite where the limits are not known. */
export function staticSharedLimit(facts: Facts): number {
  const { code, toolkit } = facts;
  // A toolkit that lacks the architecture is not the one that builds it.
  const isLifted =
    code && archSuffix(code.built) === "a" && liftsOnSuffix(code.kind === "limits-only" ? undefined : toolkit);
  return (isLifted && facts.limits?.optInSharedBytes) || lowerLimit(facts, "sharedBytesPerBlock");
}

interface Overflow {
  symbol?: string;
  place: Place;
  /** With `systemBytes`. */
  usedBytes: number;
  systemBytes: number;
  limitBytes: number;
}

function overflowsOf(facts: Facts): Overflow[] {
  if (facts.code?.kind !== "limits-only" || !facts.ptx) {
    return problemsOfKind(facts, "shared-exceeded").map((it) => ({ ...it, usedBytes: it.usedBytes + it.systemBytes }));
  }
  // ptxas compiled for another architecture, so its verdict does not count.
  const limitBytes = staticSharedLimit(facts);
  const systemBytes = limitsOf(facts.code.built)?.systemSharedBytes ?? 0;
  return facts.instances
    .map(({ symbol, kernel, usage }) => ({
      symbol,
      place: kernel.place,
      usedBytes: usage.staticSharedBytes ?? 0,
      systemBytes,
      limitBytes,
    }))
    .filter(({ usedBytes }) => usedBytes > limitBytes);
}

/** The architecture to build for that runs on the target and allows `bytes` of static shared memory. */
function liftingArch({ target, limits, toolkit, code }: Facts, bytes: number): Arch | undefined {
  if (!limits || !code) return undefined;
  const own = plainArch(target.arch);
  if (bytes <= limits.sharedBytesPerBlock && archNumber(code.built) < 20 && archNumber(own) >= 20) {
    return (toolkit?.archs.includes(own) ?? archNumber(own) >= 50) ? own : "sm_20";
  }
  const lifts = archNumber(own) >= 90 && liftsOnSuffix(toolkit);
  return lifts && archSuffix(code.built) !== "a" && bytes <= (limits.optInSharedBytes ?? 0) ? `${own}a` : undefined;
}

function breakdown(instance: Instance | undefined, { usedBytes, systemBytes }: Overflow): string | undefined {
  const variables = instance?.sharedVariables ?? [];
  if (variables.length === 0) {
    const sum = `${figure(usedBytes - systemBytes)} + ${systemBytes}`;
    return systemBytes ? `That is ${sum}: its arrays and parameters, and the system's bytes.` : undefined;
  }
  const parameterBytes = systemBytes && (instance?.entry?.parameterBytes ?? 0);
  const paddingBytes = usedBytes - totalBytes(variables) - parameterBytes - systemBytes;
  const extras = Object.entries({ parameters: parameterBytes, "system bytes": systemBytes, padding: paddingBytes })
    .filter(([, bytes]) => bytes > 0)
    .map(([what, bytes]) => `${what} (${figure(bytes)})`);
  return `The total is ${madeUpOf(variables, extras)}.`;
}

function advice(facts: Facts, { usedBytes, limitBytes }: Overflow, arch: Arch | undefined): string {
  const { limits, target, toolkit } = facts;
  if (limitBytes === TESLA_LIMIT_BYTES) {
    const fitsLater = usedBytes <= USUAL_LIMIT_BYTES;
    return sentences(
      arch &&
        `The GPU allows ${figure(USUAL_LIMIT_BYTES)}, but the build asks for an older one: build with \`-arch=${arch}\`.`,
      !arch &&
        `Shrink the arrays${fitsLater ? ", or build with `-arch=sm_20` on a Fermi card or later, which allows 49,152" : ""}.`,
      "`cudaFuncSetCacheConfig` can't lift a compile-time limit.",
    );
  }
  if (!limits?.optInSharedBytes) {
    return "Shrink the arrays, or use dynamic shared memory with an opt-in (sm_70 and later).";
  }
  const most = figure(limits.optInSharedBytes);
  if (usedBytes > limits.optInSharedBytes) {
    return `Shrink the arrays: no arch flag helps, and ${targetLabel(target)} allows at most ${most} bytes even as dynamic shared memory.`;
  }
  const dynamic = `dynamic shared memory, of which ${targetLabel(target)} allows ${most} bytes with an opt-in`;
  if (!arch) return `No arch flag helps here. Shrink the arrays, or use ${dynamic}.`;
  return `Build for ${arch}${toolkit ? "" : " with toolkit 13 or later"}, which lifts the limit; shrink the arrays; or use ${dynamic}.`;
}

function draftOf(facts: Facts, overflow: Overflow): Draft {
  const { usedBytes, limitBytes } = overflow;
  const { instance, kernel, name } = subjectOf(facts, overflow.symbol);
  const arch = facts.isTarget ? liftingArch(facts, usedBytes) : undefined;
  const fixes = [arch && archFix(facts, arch), instance && facts.isTarget && dynamicSharedFix(facts, instance)];
  return {
    ...onLargest(instance?.sharedVariables ?? [], instance?.entry ? instance.kernel.place : overflow.place),
    kernel,
    message: sentences(
      `${name} uses ${figure(usedBytes)} bytes of static shared memory, ${overLimit(usedBytes, limitBytes)}${onTarget(facts)}, so the build will fail.`,
      breakdown(instance, overflow),
      advice(facts, overflow, arch),
    ),
    data: { used: usedBytes, limit: limitBytes },
    fixes: fixes.filter((fix) => typeof fix === "object"),
  };
}

export const staticSharedExceeded: Rule = {
  id: "static-shared-exceeded",
  severity: "error",
  summary: "A kernel's `__shared__` variables are over the limit for static shared memory.",
  acrossTargets: "each",
  stopsBuild: true,
  check: (facts) => overflowsOf(facts).map((overflow) => draftOf(facts, overflow)),
};
