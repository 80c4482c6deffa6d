// What the launch rules have in common: when a fault is certain, and one finding for all launches at one place.
import type { Limits } from "../../gpu/limits";
import { targetLabel } from "../../gpu/target";
import { groupBy } from "../../read/collections";
import { type Place, placeKey } from "../../read/place";
import { shortName } from "../../read/symbols";
import type { Facts, Instance } from "../facts";
import type { Draft, Fix, Rule } from "../rule";
import { counted, sentences } from "../wording";
import type { Launch } from "./facts";
import { instanceOf } from "./fit";

export interface Attempt {
  facts: Facts;
  limits: Limits;
  launch: Launch;
  instance: Instance | undefined;
}

export interface Fault {
  place: Place;
  /** Completes "This launch will fail on sm_90: ", with its full stop. */
  cause: string;
  advice: string;
  data: { used: number; limit: number } & Draft["data"];
  /** If not, a condition around the launch may be there to keep it off this GPU. */
  isOnEveryGpu: boolean;
  /** Why it may work after all, as in "unless another file opts in". */
  unless?: string;
  /** Worked out only for the fault that is shown. */
  fixes?: () => (Fix | undefined)[];
  related?: Draft["related"];
}

export interface LaunchRule extends Rule {
  faultOf: (attempt: Attempt) => Fault | undefined;
}

const mayNotBeReached = ({ guard = "none" }: Launch, fault: Fault): boolean =>
  guard === "condition" ? !fault.isOnEveryGpu : guard !== "none";

export const isCertain = (launch: Launch, fault: Fault): boolean => !fault.unless && !mayNotBeReached(launch, fault);

function toDraft({ facts, launch, instance }: Attempt, fault: Fault, otherFaults: number): Draft {
  const opening = [
    `This launch will fail on ${targetLabel(facts.target)}`,
    launch.caller && `when called from \`${shortName(launch.caller)}\``,
    mayNotBeReached(launch, fault) && "if reached",
    fault.unless && `unless ${fault.unless}`,
  ];
  const others = otherFaults > 0 && `It fails in ${counted(otherFaults, "more case")}, with other sizes or instances.`;
  return {
    place: fault.place,
    message: sentences(`${sentences(...opening)}:`, fault.cause, fault.advice, others),
    severity: isCertain(launch, fault) ? undefined : "warning",
    kernel: instance?.name,
    data: fault.data,
    related: fault.related,
    fixes: fault.fixes?.().filter((fix) => fix !== undefined),
  };
}

export function launchRule(rule: Pick<LaunchRule, "id" | "summary" | "faultOf">): LaunchRule {
  function check(facts: Facts): Draft[] {
    const { limits } = facts;
    if (!limits) return [];
    const faults = facts.host.launches.flatMap((launch) => {
      const attempt = { facts, limits, launch, instance: instanceOf(facts, launch) };
      const fault = rule.faultOf(attempt);
      return fault ? { attempt, fault, certainty: Number(isCertain(launch, fault)) } : [];
    });
    return Array.from(groupBy(faults, ({ attempt }) => placeKey(attempt.launch.place)).values(), (here) => {
      const [worst] = here.sort((a, b) => b.certainty - a.certainty || b.fault.data.used - a.fault.data.used);
      const cases = new Set(here.map(({ fault, attempt }) => `${attempt.launch.symbol} ${fault.cause}`));
      return toDraft(worst.attempt, worst.fault, cases.size - 1);
    });
  }
  return { ...rule, severity: "error", acrossTargets: "verdict", check };
}
