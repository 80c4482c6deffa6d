import { type Limits, limitsOf } from "../../gpu/limits";
import { roundUp } from "../../gpu/occupancy";
import { groupBy, memoize } from "../../read/collections";
import { contains, type Edit, insertAfter, type Place, placeKey, spanOf } from "../../read/place";
import { symbolsReachedFrom } from "../../read/ptx/module";
import { tokenRange } from "../../read/source/expressions";
import { separatorBefore, statementStart } from "../../read/source/launch-statement";
import { writtenLaunches } from "../../read/source/launches";
import { type Source, textAt } from "../../read/source/source";
import { tokenPlace, tokensOf } from "../../read/source/tokens";
import { baseName } from "../../read/symbols";
import type { Facts, Instance, Variable } from "../facts";
import type { Fix } from "../rule";
import { figure, listed } from "../wording";
import type { Launch } from "./facts";
import { launchesBeside, launchesOf, siblingsOf } from "./fit";
import { optInEdits } from "./opt-in-edits";

const LEAST_ALIGNMENT = 16;
const NOT_THE_TYPE =
  /\b(?:__shared__|__device__|static|(?:__align__|alignas|__attribute__)\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))/g;

/** The edit must reach every launch, and the kernel's dynamic shared memory must be free. */
function isFullyInView(facts: Facts, instance: Instance): boolean {
  const { host, ptx } = facts;
  const launches = launchesOf(facts, instance);
  if (!ptx || !instance.entry || !host.exposures || host.exposures.has(instance.symbol)) return false;
  const usesDynamic = [...symbolsReachedFrom(ptx, instance.entry)].some((name) => ptx.variables.get(name)?.bytes === 0);
  return !usesDynamic && launches.length > 0 && launches.every(({ dynamicSharedBytes }) => dynamicSharedBytes === 0);
}

/** The kernels with a launch in device code, disabled code or an uncalled function: it would be left without its size. */
const launchedUnchecked = memoize((facts: Facts): Set<string> => {
  const checked = new Set(facts.host.launches.map(({ place }) => placeKey(place)));
  const namesIn = (source: Source): string[] =>
    writtenLaunches(source)
      .filter(({ place }) => !checked.has(placeKey(place)))
      .map(({ place, kernelPlace = place }) => baseName(textAt(source, kernelPlace)));
  return new Set(facts.files.flatMap((file) => facts.source(file) ?? []).flatMap(namesIn));
});

/** A reference of the same type and name, so that indexing and `sizeof` stay as they are. */
function declarationEdit(
  source: Source,
  { name, place, bytes }: Variable,
  alignment: number,
  offset: number,
  isOneSize: boolean,
): Edit | undefined {
  if (!place) return undefined;
  const tokens = tokensOf(source);
  const [first, last] = tokenRange(source, place);
  const start = statementStart(source, place);
  const head = tokenPlace(source, start, first - 1);
  const type = textAt(source, head).replace(NOT_THE_TYPE, "").trim();
  const isAlone =
    tokens[first]?.text === name && tokens[last + 1]?.text === ";" && !/[,}]/.test(type.replace(/<.*>/s, ""));
  if (!isAlone || !type || !textAt(source, head).includes("__shared__")) return undefined;

  let storage = `${name}_bytes`;
  while (source.text.includes(storage)) storage += "_";
  const sizes = textAt(source, place).slice(name.length).trim();
  const lines = [
    `extern __shared__ __align__(${alignment}) unsigned char ${storage}[];`,
    `auto& ${name} = *reinterpret_cast<${type}${sizes ? ` (*)${sizes}` : "*"}>(${storage}${offset ? ` + ${offset}` : ""});`,
    ...(isOneSize
      ? [`static_assert(sizeof(${name}) == ${bytes}, "Update the shared memory size at each launch.");`]
      : []),
  ];
  return { ...spanOf(head, tokenPlace(source, last + 1)), text: lines.join(separatorBefore(source, head)) };
}

function sizeEdit(source: Source, { place, blockPlace, sharedPlace }: Launch, bytes: number): Edit | undefined {
  if (sharedPlace) {
    return placeKey(sharedPlace) === placeKey(place) ? undefined : { ...sharedPlace, text: String(bytes) };
  }
  const [, last] = tokenRange(source, blockPlace);
  return tokensOf(source)[last + 1]?.text === ">" ? insertAfter(blockPlace, `, ${bytes}`) : undefined;
}

/** The instance's own variables for the declarations that are `moved`. */
const movedIn = (instance: Instance, moved: Variable[]): Variable[] =>
  instance.sharedVariables.filter((variable) =>
    moved.some(({ place }) => place && variable.place && placeKey(place) === placeKey(variable.place)),
  );

const staticBytesLeft = (instance: Instance, moved: Variable[]): number =>
  movedIn(instance, moved).reduce((left, { bytes }) => left - bytes, instance.usage.staticSharedBytes ?? 0);

const packedBytes = (variables: Variable[], alignment: number): number =>
  variables.reduce((end, { bytes }) => roundUp(end, alignment) + bytes, 0);

/** The largest arrays in the kernel's body, as many as it takes for all its instances to fit. Empty if none would do. */
function arraysToMove(instance: Instance, siblings: Instance[], body: Place, limits: Limits): Variable[] {
  const moved: Variable[] = [];
  const fits = (): boolean => siblings.every((each) => staticBytesLeft(each, moved) <= limits.sharedBytesPerBlock);
  for (const variable of instance.sharedVariables) {
    if (!fits() && variable.place && contains(body, variable.place)) moved.push(variable);
  }
  // The offsets of later arrays are numbers, which hold for one instance only.
  return !fits() || (moved.length > 1 && siblings.length > 1) ? [] : moved;
}

/** From its declaration in the PTX, such as `.shared .align 16 .b8 tile[4096]`. */
function alignmentOf({ ptx }: Facts, { symbol }: Variable): number {
  const before = ptx?.text.split(`${symbol}[`, 1)[0]?.slice(-40) ?? "";
  return Number(/\.align (\d+) \S+ $/.exec(before)?.[1] ?? 0);
}

/** The size and the opt-in at each launch. Undefined stands for an edit that can't be made. */
function launchEdits(
  facts: Facts,
  limits: Limits,
  siblings: Instance[],
  moved: Variable[],
  alignment: number,
): (Edit | undefined)[] {
  const targets = [facts.target, ...facts.arch.targets];
  const roomBytes = Math.min(...targets.map(({ arch }) => limitsOf(arch)?.optInSharedBytes ?? 0));
  const uses = siblings.flatMap((sibling) => launchesOf(facts, sibling).map((launch) => ({ sibling, launch })));
  return [...groupBy(uses, ({ launch }) => placeKey(launch.place)).values()].flatMap((here) => {
    const [{ launch }] = here;
    const bytes = Math.max(...here.map(({ sibling }) => packedBytes(movedIn(sibling, moved), alignment)));
    const leftBytes = Math.max(...here.map(({ sibling }) => staticBytesLeft(sibling, moved)));
    const totalBytes = bytes + roundUp(leftBytes, alignment);
    const source = facts.source(launch.place.file);
    // A wrapper that also launches other kernels would give them the size too.
    if (!source || totalBytes > roomBytes || launchesBeside(facts, launch).length > here.length) return [undefined];
    const optIn = totalBytes > limits.sharedBytesPerBlock ? optInEdits(facts, launch, bytes) : [];
    return [sizeEdit(source, launch, bytes), ...(optIn ?? [undefined])];
  });
}

/** Turns the kernel's largest static arrays into dynamic shared memory, with the size and the opt-in at each launch. */
export function dynamicSharedFix(facts: Facts, instance: Instance): Fix | undefined {
  const { limits } = facts;
  const { body, place } = instance.kernel;
  const source = facts.source(place.file);
  const siblings = siblingsOf(facts, instance);
  if (!limits || !source || !body || !siblings.every((sibling) => isFullyInView(facts, sibling))) return undefined;
  if (launchedUnchecked(facts).has(baseName(instance.name))) return undefined;
  // A lambda that captures by value would copy the array once it is a reference.
  if (/\[\s*=/.test(textAt(source, body))) return undefined;
  const moved = arraysToMove(instance, siblings, body, limits);
  if (moved.length === 0) return undefined;

  const alignments = siblings.flatMap((each) => movedIn(each, moved)).map((each) => alignmentOf(facts, each));
  const alignment = Math.max(LEAST_ALIGNMENT, ...alignments);
  const bytes = packedBytes(moved, alignment);
  const isOneSize = siblings.every((sibling) => packedBytes(movedIn(sibling, moved), alignment) === bytes);
  const declarations = moved.map((variable, index) => {
    const offset = roundUp(packedBytes(moved.slice(0, index), alignment), alignment);
    return declarationEdit(source, variable, alignment, offset, isOneSize);
  });
  const edits = [...declarations, ...launchEdits(facts, limits, siblings, moved, alignment)];
  if (!edits.every((edit) => edit !== undefined)) return undefined;
  const names = listed(moved.map(({ name }) => name));
  return { title: `Make ${names} dynamic shared memory (${figure(bytes)} bytes), with the opt-in`, edits };
}
