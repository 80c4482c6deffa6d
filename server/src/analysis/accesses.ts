import { setImmediate as nextTurn } from "node:timers/promises";
import type { Settings } from "../project/settings/definition";
import { accessRules } from "../rules/access";
import { accessNotes, shortfallOf } from "../rules/access/coverage";
import { ownTraceOf } from "../rules/access/subjects";
import type { Facts, Instance } from "../rules/facts";

const SLICE_MS = 8;

const isWanted = ({ rules }: Settings): boolean => accessRules.some(({ id }) => rules[id] !== "off");

/** This is the costliest thing that we do ourselves. Between slices, a hover is answered or the check is cancelled. */
async function inSlices(all: Facts[], task: (facts: Facts, instance: Instance) => unknown, signal?: AbortSignal) {
  let sliceStartMs = performance.now();
  for (const facts of all) {
    for (const instance of facts.instances) {
      task(facts, instance);
      if (performance.now() - sliceStartMs < SLICE_MS) continue;
      await nextTurn(undefined, { signal });
      sliceStartMs = performance.now();
    }
  }
}

/** Does the part that needs no launches, while the host compiler works those out. */
export async function traceAhead(all: Facts[], settings: Settings, signal?: AbortSignal): Promise<void> {
  if (isWanted(settings)) await inSlices(all, ownTraceOf, signal);
}

/** Works out every kernel's accesses, which the rules then find ready. Returns notes on what it left out. */
export async function analyseAccesses(all: Facts[], settings: Settings, signal?: AbortSignal): Promise<string[]> {
  if (!isWanted(settings)) return [];
  await inSlices(all, shortfallOf, signal);
  return [...new Set(all.flatMap(accessNotes))];
}
