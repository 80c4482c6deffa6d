// A launch in words: the inlay hint's label, and the hover behind it.
import { codeSpan, escapeMarkdown, table } from "../../analysis/markdown";
import { bestBlockSizes } from "../../gpu/occupancy";
import { targetLabel } from "../../gpu/target";
import { shortName } from "../../read/symbols";
import type { Facts } from "../../rules/facts";
import { failureRules } from "../../rules/launch";
import { bestSizesSentence, occupancySentence, RESOURCE_HEADER, resourceRows } from "../../rules/launch/arithmetic";
import type { Launch } from "../../rules/launch/facts";
import { instanceOf, isOverStaticLimit, largestBlock, needsOf, occupancyAt, volumeOf } from "../../rules/launch/fit";
import { isCertain } from "../../rules/launch/launch-rule";
import { dimensions } from "../../rules/launch/wording";
import { counted, figure, percent, sentences } from "../../rules/wording";

/** One launch on one target. */
export interface Case {
  facts: Facts;
  launch: Launch;
}

/** Only the verdict: the finding gives the cause. */
function failureOf({ facts, launch }: Case): string | undefined {
  const { limits } = facts;
  const instance = instanceOf(facts, launch);
  const faults = failureRules.flatMap((rule) => (limits && rule.faultOf({ facts, limits, launch, instance })) ?? []);
  const certain = faults.some((fault) => isCertain(launch, fault));
  if (isOverStaticLimit(facts, launch.symbol)) return "does not build";
  return certain ? "will fail" : faults.length > 0 ? "may fail" : undefined;
}

function occupancyIn({ facts, launch }: Case) {
  const instance = instanceOf(facts, launch);
  return instance && occupancyAt(facts, instance, launch);
}

/** Failures first, then by occupancy, and last those of which least is known. */
export function worstFirst(cases: Case[]): Case[] {
  if (cases.length < 2) return cases;
  const rank = (one: Case): number =>
    failureOf(one) ? -1 : (occupancyIn(one)?.occupancy ?? (volumeOf(one.launch.block) === null ? 3 : 2));
  const ranks = new Map(cases.map((one) => [one, rank(one)]));
  return cases.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

/** `256 threads · 6 blocks/SM · 100%`. */
export function labelOf(one: Case): string {
  const { facts, launch } = one;
  const threads = volumeOf(launch.block);
  const failure = failureOf(one);
  const occupancy = occupancyIn(one);
  const instance = instanceOf(facts, launch);
  const size = threads === null ? "run-time block" : counted(threads, "thread");
  if (failure) return `${size} · ${failure}`;
  if (occupancy) return `${size} · ${counted(occupancy.blocksPerSm, "block")}/SM · ${percent(occupancy.occupancy)}`;
  if (!facts.limits || !instance || instance.usage.registers === null) return size;
  if (threads !== null) return `${size} · run-time shared memory`;
  return `${size} · up to ${counted(largestBlock(facts.limits, instance), "thread")}`;
}

function occupancyParagraphs({ facts, launch }: Case): string[] {
  const { limits } = facts;
  const instance = instanceOf(facts, launch);
  const needs = instance && needsOf(instance);
  if (!limits) return [`Occupancy is unknown: the limits of ${facts.target.arch} are not known.`];
  if (!instance) return ["Occupancy is unknown: the kernel is defined in another file, or chosen at run time."];
  if (isOverStaticLimit(facts, instance.symbol)) return [];
  if (!needs) return ["Occupancy is unknown: this toolkit can't tell the kernel's registers on this GPU."];

  const threads = volumeOf(launch.block);
  const dynamicBytes = launch.dynamicSharedBytes ?? 0;
  const roomBytes = (mostBytes: number): string => figure(Math.max(0, mostBytes - needs.staticSharedBytes));
  const optInBytes = limits.optInSharedBytes ?? 0;
  const sharedRange =
    launch.dynamicSharedBytes === null &&
    `Dynamic shared memory may be up to ${roomBytes(limits.sharedBytesPerBlock)} bytes` +
      `${optInBytes > limits.sharedBytesPerBlock ? `, or ${roomBytes(optInBytes)} with an opt-in` : ""}. ` +
      "The figures here count none of it.";
  const best = bestBlockSizes(limits, needs, dynamicBytes);
  const occupancy = occupancyAt(facts, instance, { ...launch, dynamicSharedBytes: dynamicBytes });
  if (threads === null || !occupancy) {
    const range = `Blocks of 1 to ${counted(largestBlock(limits, instance), "thread")} work.`;
    return [sentences(best.sizes.length > 0 && range, bestSizesSentence(best), sharedRange)];
  }
  if (failureOf({ facts, launch }) === "will fail" || occupancy.blocksPerSm === 0) return [bestSizesSentence(best)];
  return [
    table(RESOURCE_HEADER, resourceRows(limits, needs, threads, dynamicBytes, occupancy)),
    sentences(
      occupancySentence(limits, occupancy),
      best.occupancy > occupancy.occupancy && bestSizesSentence(best),
      sharedRange,
    ),
  ];
}

export function titleOf({ facts, launch }: Case): string {
  const instance = instanceOf(facts, launch);
  return sentences(
    instance ? codeSpan(shortName(instance.name)) : "Launch",
    launch.caller && `from ${codeSpan(shortName(launch.caller))}`,
    `on ${escapeMarkdown(targetLabel(facts.target))}`,
  );
}

/** The sizes, whether they fit, and the arithmetic. */
export function detailsOf(one: Case): string[] {
  const { grid, block, dynamicSharedBytes, cluster } = one.launch;
  const sizes = [
    `Grid ${dimensions(grid)}`,
    `block ${dimensions(block)}`,
    cluster && `cluster ${dimensions(cluster)}`,
    dynamicSharedBytes !== 0 &&
      `${dynamicSharedBytes === null ? "?" : figure(dynamicSharedBytes)} bytes of dynamic shared memory`,
  ];
  const line = sizes.filter(Boolean).join(" · ");
  return [
    `**${[titleOf(one), failureOf(one)].filter(Boolean).join(": ")}**`,
    line.includes("?") ? `${line} (? is known only at run time)` : line,
    ...occupancyParagraphs(one),
  ];
}
