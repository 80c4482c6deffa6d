import { strideOf, waysOf } from "../../read/access/costs";
import type { Draft, Rule } from "../rule";
import { counted, figure, sentences } from "../wording";
import { blockPhrase, type Costly, costlyAccesses, verbOf, worstPerLine } from "./measures";
import { paddingTrial } from "./padding";
import { callersOf, nameOf } from "./places";

/** The distance from each lane's address to the next, where it is the same for all. */
function evenStrideBytes({ request }: Costly): number | undefined {
  const stride = strideOf(request);
  const addresses = request.addresses.filter((address) => address !== undefined);
  return addresses.every((address, lane) => address === (addresses[0] ?? 0) + lane * stride)
    ? Math.abs(stride)
    : undefined;
}

/** A flat array that was declared with padded rows, and is indexed without. */
function unusedPadding(conflict: Costly, name: string): string | undefined {
  const { access } = conflict;
  const arrayBytes = access.base?.bytes;
  const rowLength = (evenStrideBytes(conflict) ?? 0) / access.bytes;
  if (!arrayBytes || rowLength < 8 || arrayBytes % ((rowLength + 1) * access.bytes) !== 0) return undefined;
  return `${name} has room for rows of ${rowLength + 1} elements, but the index uses rows of ${rowLength}: add 1 to the row length in every index into it.`;
}

function toDraft(conflict: Costly): Draft {
  const { subject, access, cost, run, place, isWorstCase } = conflict;
  const variable = nameOf(subject, access);
  const name = variable ? `\`${variable}\`` : "shared memory";
  const ways = waysOf(cost);
  const stride = evenStrideBytes(conflict);
  const trial = paddingTrial(conflict);
  return {
    place,
    kernel: subject.instance.name,
    message: sentences(
      `This ${verbOf(access)} of ${name} has ${isWorstCase ? "up to " : ""}${/^(?:8|11|18)$/.test(`${ways}`) ? "an" : "a"} ${ways}-way bank conflict ${blockPhrase(run)}:`,
      `a warp takes ${figure(cost.taken)} passes where ${cost.needed} would do${stride ? `, as neighbouring threads are ${counted(stride, "byte")} apart` : ""}.`,
      "That costs speed, never results.",
      trial
        ? "Pad its rows, or let neighbouring threads use neighbouring elements."
        : (unusedPadding(conflict, name) ??
            "Let neighbouring threads use neighbouring elements, or make the stride an odd number of elements."),
    ),
    data: { ways },
    related: callersOf(subject, access),
    trials: trial && [trial],
  };
}

export const bankConflict: Rule = {
  id: "bank-conflict",
  severity: "information",
  summary: "A warp's access to shared memory takes at least twice the passes that it needs.",
  acrossTargets: "once",
  check: (facts) => worstPerLine(costlyAccesses(facts), "shared").map(toDraft),
};
