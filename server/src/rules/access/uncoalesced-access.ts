import { SECTOR_BYTES, strideOf } from "../../read/access/costs";
import type { Draft, Rule } from "../rule";
import { counted, sentences } from "../wording";
import { blockPhrase, type Costly, costlyAccesses, verbOf, worstPerLine } from "./measures";
import { callersOf, nameOf } from "./places";

function toDraft({ subject, access, cost, request, run, place }: Costly): Draft {
  const name = nameOf(subject, access);
  const stride = Math.abs(strideOf(request));
  return {
    place,
    kernel: subject.instance.name,
    message: sentences(
      `This ${verbOf(access)} of ${name ? `\`${name}\`` : "global memory"} is not coalesced ${blockPhrase(run)}:`,
      `a warp's request touches ${cost.taken} sectors of ${SECTOR_BYTES} bytes, where its data would fit in ${cost.needed}.`,
      stride > request.bytes && `Neighbouring threads are ${counted(stride, "byte")} apart.`,
      "Let `threadIdx.x` run along neighbouring elements, keep each field of a struct in an array of its own, or go through shared memory.",
    ),
    data: { sectors: cost.taken, neededSectors: cost.needed },
    related: callersOf(subject, access),
  };
}

export const uncoalescedAccess: Rule = {
  id: "uncoalesced-access",
  severity: "hint",
  summary: "A warp's access to global memory touches at least twice the sectors that its data need.",
  acrossTargets: "once",
  check: (facts) => worstPerLine(costlyAccesses(facts), "global").map(toDraft),
};
