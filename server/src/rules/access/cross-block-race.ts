import { isDeepStrictEqual } from "node:util";
import { AXES } from "../../gpu/limits";
import { Varies } from "../../read/access/expression";
import type { Access } from "../../read/access/memory";
import type { Race } from "../../read/access/races";
import { type Assignment, findAssignment } from "../../read/access/statements";
import { memoizeByKey } from "../../read/collections";
import { linePlace, type Source } from "../../read/source/source";
import { tokenPlace } from "../../read/source/tokens";
import type { Facts } from "../facts";
import { volumeOf } from "../launch/fit";
import type { Draft, Rule } from "../rule";
import { counted, sentences } from "../wording";
import { atomicRemedy } from "./atomic-fix";
import { callersOf, nameOf, quoted, userLines } from "./places";
import { racesIn } from "./races";
import { byLine, type Run, type Subject, subjectsOf } from "./subjects";

const NO_HELP =
  "`__syncthreads()` can't help, as it orders only the threads of one block. This is no bank conflict: banks affect speed, never results.";

const SAME_WORK =
  "The kernel never reads `blockIdx`, so every block does the same work, and an atomic would count it once for each. If blocks should share the work, add `blockIdx.x * blockDim.x` to the index. Otherwise:";

/** With an index by thread and none by block, the likelier fault is the index. */
const lacksBlockIndex = ({ trace }: Subject, { address }: Access): boolean =>
  (address.varies & Varies.thread) !== 0 && !AXES.some((axis) => trace.specials.has(`%ctaid.${axis}`));

const assignments = memoizeByKey<Source, Assignment | undefined>();

function statementOf(subject: Subject, access: Access) {
  const [at] = userLines(subject, access);
  if (!at) return undefined;
  const { source, line } = at;
  const name = nameOf(subject, access);
  const assignment = assignments(source, `${line} ${name}`, () => findAssignment(source, line, name));
  return { source, assignment, place: assignment ? tokenPlace(source, ...assignment.span) : linePlace(source, line) };
}

/** `atomicAdvice` is there for an update, and `elsewhere` where the rival is another statement. */
function wordsFor(target: string, when: string, atomicAdvice?: string, elsewhere?: string) {
  if (atomicAdvice) {
    return {
      fault: `Updates are lost here ${when}: several blocks read, change and write back ${target} at once, without an atomic.`,
      cure: atomicAdvice,
    };
  }
  if (elsewhere) {
    return {
      fault: `The result depends on timing ${when}: one block stores to ${target} here while another writes it ${elsewhere}, and nothing orders them.`,
      cure: "If this sets a first value, set it before the launch instead, with `cudaMemset` for example.",
    };
  }
  return {
    fault: `The result depends on timing ${when}: several blocks store different values to ${target}, and the last one wins.`,
    cure: "Give each block a slot of its own, or combine the values with an atomic.",
  };
}

function toDraft(
  subject: Subject,
  { launch }: Run,
  { writer, rival, isCertain }: Race,
  all: readonly Facts[],
): Draft[] {
  const { facts, instance } = subject;
  const own = statementOf(subject, writer.access);
  const other = statementOf(subject, rival.access);
  if (!own) return [];
  const { source, assignment, place } = own;
  const target = (assignment && quoted(facts, tokenPlace(source, ...assignment.target))) ?? "one address";
  const blocks = launch && volumeOf(launch.grid);
  const asLaunched = blocks ? `with ${counted(blocks, "block")}` : "as launched";
  const when = isCertain ? asLaunched : "with more than one block";
  const isElsewhere = other && (other.place.line !== place.line || other.place.file !== place.file);
  const elsewhere =
    isElsewhere && (other.place.file === place.file ? `on line ${other.place.line}` : "in another file");

  const remedy = writer.kind === "update" ? atomicRemedy(all, writer, source, assignment) : undefined;
  const { fault, cure } = wordsFor(target, when, remedy?.advice, elsewhere || undefined);
  const related = [
    ...(isElsewhere ? [{ place: other.place, message: "Another block writes the same address here." }] : []),
    ...callersOf(subject, writer.access),
    ...(launch ? [{ place: launch.gridPlace, message: "The grid." }] : []),
  ];
  return [
    {
      place,
      kernel: instance.name,
      message: sentences(fault, NO_HELP, remedy && lacksBlockIndex(subject, writer.access) && SAME_WORK, cure),
      data: { blocks: blocks ?? null },
      related,
      fixes: remedy?.fixes,
    },
  ];
}

export const crossBlockRace: Rule = {
  id: "cross-block-race",
  severity: "warning",
  summary: "Blocks update one global address without an atomic, or store different values to it.",
  acrossTargets: "once",
  check: (facts, all) => {
    const drafts = subjectsOf(facts).flatMap((subject) =>
      subject.runs.flatMap((run) => racesIn(subject, run).flatMap((race) => toDraft(subject, run, race, all))),
    );
    return byLine(drafts).map((group) => {
      const widest = group.reduce((best, draft) =>
        Number(draft.data?.blocks) > Number(best.data?.blocks) ? draft : best,
      );
      // One edit must suit every instance of a template.
      const isAgreed = group.every(({ fixes }) => isDeepStrictEqual(fixes, widest.fixes));
      return isAgreed ? widest : { ...widest, fixes: [] };
    });
  },
};
