// Lengthens the rows of a shared array, if a compile shows that this ends its conflicts.

import { occupancyOf } from "../../gpu/occupancy";
import { usesOf } from "../../read/access/arrays";
import { bankCost, bankOf, banksOf, strideOf, waysOf } from "../../read/access/costs";
import { type Subscript, spanText, subscriptAt, textOf } from "../../read/access/statements";
import { errorsIn } from "../../read/log/errors";
import { type Edit, insertAfter, type Place, placeKey } from "../../read/place";
import { tokenRange } from "../../read/source/expressions";
import type { Source } from "../../read/source/source";
import { tokenPlace, tokensOf } from "../../read/source/tokens";
import type { Facts, Instance } from "../facts";
import { needsOf, volumeOf } from "../launch/fit";
import type { Trial } from "../rule";
import { counted, percent } from "../wording";
import { accessSites } from "./coverage";
import { type Costly, costlyAccesses, measuredIn } from "./measures";
import { nameOf } from "./places";
import { subjectsOf } from "./subjects";

const PADDINGS = [1, 2, 4, 8, 16];
/** For pricing a fix where no launch gives the block. */
const USUAL_BLOCK_THREADS = 256;

/** The declarator, if padding can't change what the program does: it has rows, and is only used by the element. */
function paddable(source: Source, place: Place): Subscript | undefined {
  const tokens = tokensOf(source);
  const [first] = tokenRange(source, place);
  const declarator = subscriptAt(source, first);
  if (!declarator || declarator.brackets.length < 2) return undefined;
  const isElement = (use: number): boolean => {
    const isAddress =
      textOf(tokens, use - 1) === "&" || (textOf(tokens, use - 1) === "(" && textOf(tokens, use - 2) === "&");
    const isAtomic = /^atomic/.test(textOf(tokens, use - 3));
    const { span, brackets = [] } = subscriptAt(source, use) ?? {};
    return span?.[0] === use && brackets.length >= declarator.brackets.length && (!isAddress || isAtomic);
  };
  return usesOf(source, declarator.span[0]).every(isElement) ? declarator : undefined;
}

/** The fewest elements that promise to help. The row length is read off the addresses, so only the compile can tell. */
function likelyPadding({ subject, run, access, request }: Costly): number {
  const { arch } = subject.facts.target;
  const own = [...measuredIn(subject, run).outcomes].filter(([other]) => other.base === access.base);
  const elementBytes = Math.min(...own.map(([{ bytes }]) => bytes));
  const [first = 0, ...others] = request.addresses.filter((address) => address !== undefined);
  const inSameBank = others.find((address) => address > first && bankOf(address - first, banksOf(arch)) === 0) ?? first;
  const rowBytes = strideOf(request) > request.bytes ? strideOf(request) : inSameBank - first;
  const helps = (padding: number): boolean =>
    own.every(([, outcome]) => {
      if (typeof outcome === "string") return true;
      const addresses = outcome.request.addresses.map(
        (at) => at && at + Math.floor(at / rowBytes) * padding * elementBytes,
      );
      const cost = bankCost({ ...outcome.request, addresses }, arch);
      return !cost || waysOf(cost) === 1;
    });
  return PADDINGS.find(helps) ?? 1;
}

function paddingEdit(source: Source, open: number, padding: number): Edit {
  const close = tokensOf(source)[open]?.partner ?? open;
  const place = tokenPlace(source, open + 1, close - 1);
  const length = spanText(source, [open + 1, close - 1]);
  if (/^[1-9]\d*$/.test(length)) return { ...place, text: String(Number(length) + padding) };
  return /[<>?&|^]/.test(length) ? { ...place, text: `(${length}) + ${padding}` } : insertAfter(place, ` + ${padding}`);
}

/** Whether the array is free of conflicts, for certain, and nothing else has gained one. */
function isCured(before: Facts, after: Facts, declared: Place): boolean {
  const conflictsOf = (facts: Facts): Costly[] =>
    costlyAccesses(facts).filter(({ access }) => access.space === "shared");
  const unknownCount = (facts: Facts): number =>
    subjectsOf(facts)
      .flatMap(accessSites)
      .filter(({ isKnown }) => !isKnown).length;
  const keyOf = ({ subject, access, place, cost }: Costly): string =>
    [subject.instance.name, place.file, place.line, access.kind, nameOf(subject, access), waysOf(cost)].join();
  const isOnArray = ({ subject, access }: Costly): boolean =>
    subject.instance.sharedVariables.some(
      ({ symbol, place }) => symbol === subject.symbolOf(access) && place && placeKey(place) === placeKey(declared),
    );
  const known = new Set(conflictsOf(before).map(keyOf));
  return (
    conflictsOf(after).every((conflict) => !isOnArray(conflict) && known.has(keyOf(conflict))) &&
    unknownCount(after) <= unknownCount(before)
  );
}

/** What the padded instance costs; undefined if it no longer fits. */
function priceOf({ subject: { facts, instance }, run }: Costly, padded: Instance): string | undefined {
  const beforeBytes = instance.usage.staticSharedBytes ?? 0;
  const afterBytes = padded.usage.staticSharedBytes ?? 0;
  const bytes = `${counted(afterBytes - beforeBytes, "more byte")} of shared memory`;
  const { limits } = facts;
  if (!limits) return bytes;
  const dynamicBytes = run.launch?.dynamicSharedBytes ?? 0;
  if (
    beforeBytes + dynamicBytes <= limits.sharedBytesPerBlock &&
    afterBytes + dynamicBytes > limits.sharedBytesPerBlock
  ) {
    return undefined;
  }
  const launched = volumeOf([...run.shape.block]);
  const threads = launched ?? Math.min(USUAL_BLOCK_THREADS, instance.entry?.maxThreads ?? USUAL_BLOCK_THREADS);
  const [before, after] = [instance, padded]
    .map(needsOf)
    .map((needs) => needs && occupancyOf(limits, needs, threads, dynamicBytes).occupancy);
  if (before === undefined || after === undefined) return `${bytes}; occupancy unknown`;
  if (after === 0) return undefined;
  const change = after === before ? `stays ${percent(after)}` : `goes from ${percent(before)} to ${percent(after)}`;
  return `${bytes}; occupancy ${change}${launched ? "" : ` at ${threads} threads`}`;
}

export function paddingTrial(conflict: Costly): Trial | undefined {
  const { facts, instance } = conflict.subject;
  const { name, place } =
    instance.sharedVariables.find(({ symbol }) => symbol === conflict.subject.symbolOf(conflict.access)) ?? {};
  const source = place && facts.source(place.file);
  const open = source && paddable(source, place)?.brackets.at(-1);
  if (!name || !source || !open) return undefined;
  const padding = likelyPadding(conflict);
  const edits = [paddingEdit(source, open, padding)];
  return {
    edits,
    verdict: (after) => {
      const padded = after.instances.find(({ symbol }) => symbol === instance.symbol);
      if (!padded || errorsIn(after.problems).length > 0) return undefined;
      const price = isCured(facts, after, place) && priceOf(conflict, padded);
      return price
        ? { title: `Pad each row of ${name} by ${counted(padding, "element")} (${price})`, edits }
        : undefined;
    },
  };
}
