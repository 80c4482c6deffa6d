// From an access in the PTX to its place in the user's own code.
import type { Access } from "../../read/access/memory";
import {
  parameterNames,
  type Subscript,
  statementTokens,
  subscriptAt,
  textOf,
  wholeStatementTokens,
} from "../../read/access/statements";
import { memoizeByKey } from "../../read/collections";
import type { Place } from "../../read/place";
import { linePlace, type Source, textAt } from "../../read/source/source";
import { tokenPlace, tokensOf } from "../../read/source/tokens";
import { demangle } from "../../read/symbols";
import type { Facts, Kernel } from "../facts";
import type { Subject } from "./subjects";

export interface UserLine {
  source: Source;
  line: number;
}

/** The user's lines that lead to an access, innermost first. */
export const userLines = ({ facts, linesOf }: Subject, access: Access): UserLine[] =>
  linesOf(access).flatMap(({ file, line }) => {
    const source = facts.libraryOrigin(file) ? undefined : facts.source(file);
    return source ? { source, line } : [];
  });

const parameters = memoizeByKey<Kernel, string[]>();

const parametersOf = ({ facts, instance: { kernel } }: Subject): string[] =>
  parameters(kernel, "", () => {
    const source = kernel.parameters && facts.source(kernel.parameters.file);
    return source && kernel.parameters ? parameterNames(source, kernel.parameters) : [];
  });

/** The variable or kernel parameter that an access goes through. */
export function nameOf(subject: Subject, access: Access): string | undefined {
  const symbol = subject.symbolOf(access) ?? "";
  if (access.base?.kind === "symbol") return /[\p{ID_Continue}$]+$/u.exec(demangle(symbol))?.[0];
  const [, position] = /_param_(\d+)$/.exec(symbol) ?? [];
  return parametersOf(subject)[Number(position)];
}

/** The access itself; where a statement has several that it could be, all of them; else the line. */
function findAccess(subject: Subject, { source, line }: UserLine, name: string | undefined, isLoad: boolean): Place {
  const others = new Set([
    ...parametersOf(subject),
    ...subject.instance.sharedVariables.map((variable) => variable.name),
  ]);
  const tokens = tokensOf(source);
  const isUse = (index: number): boolean =>
    tokens[index - 1]?.kind !== "word" ||
    /^(?:return|else|do)$/.test(textOf(tokens, index - 1)) ||
    !!tokens[index - 1]?.inDirective;
  const subscriptsIn = (indexes: number[]): Subscript[] =>
    indexes.filter(isUse).flatMap((index) => subscriptAt(source, index) ?? []);
  const near = subscriptsIn(statementTokens(source, line));
  const whole = subscriptsIn(wholeStatementTokens(source, line));
  const fits = ({ isRead, isWritten }: Subscript): boolean => (isLoad ? isRead : isWritten);
  const isNamed = ({ names }: Subscript): boolean => names[0] === name;
  const isAlias = ({ names }: Subscript): boolean => !others.has(names[0] ?? "");
  const choices = [
    near.filter(fits).filter(isNamed),
    whole.filter(fits).filter(isNamed),
    whole.filter(isNamed),
    near.filter(fits).filter(isAlias),
    whole.filter(fits).filter(isAlias),
  ];
  const candidates = choices.find(({ length }) => length > 0) ?? [];
  const [first] = candidates;
  return first
    ? tokenPlace(source, first.span[0], Math.max(...candidates.map(({ span }) => span[1])))
    : linePlace(source, line);
}

/** A template's instances, and a statement's unrolled copies, ask the same. */
const places = memoizeByKey<Kernel, Place>();

export function placeOf(subject: Subject, access: Access): Place | undefined {
  const [at] = userLines(subject, access);
  if (!at) return undefined;
  const name = nameOf(subject, access);
  const isLoad = access.kind === "load";
  const key = `${at.source.file}:${at.line} ${name} ${isLoad}`;
  return places(subject.instance.kernel, key, () => findAccess(subject, at, name, isLoad));
}

/** For an access in a helper function: the kernel's line that calls it. */
export function callersOf(subject: Subject, access: Access): { place: Place; message: string }[] {
  const [innermost, ...callers] = userLines(subject, access);
  const outermost = callers.at(-1);
  if (!outermost || (outermost.line === innermost?.line && outermost.source === innermost.source)) return [];
  return [{ place: linePlace(outermost.source, outermost.line), message: "Reached from here." }];
}

const MAX_QUOTE_LENGTH = 40;

/** The code at a place, in backticks, if it is short enough to quote. */
export function quoted(facts: Facts, place: Place): string | undefined {
  const source = facts.source(place.file);
  const text = source ? textAt(source, place) : "";
  return text && text.length <= MAX_QUOTE_LENGTH && !/[`\r\n]/.test(text) ? `\`${text}\`` : undefined;
}
