// Why data that a kernel keeps in local memory could not stay in registers.
import type { Origin } from "../ptx/instructions";
import { Varies, withoutOffset } from "./expression";
import { dominates } from "./flow";
import type { Access } from "./memory";
import type { Trace } from "./trace";

export type LocalCause = "run-time-index" | "thread-index" | "loop" | "call" | "volatile";

/** The table with which `sinf` and its kin reduce a large angle, in a local array of their own. */
const ANGLE_TABLE = /^__cudart_i2opi/;

const isInCall = (origin: Origin | undefined): boolean =>
  origin !== undefined && (origin.isRealCall || isInCall(origin.caller));

function causeOf({ address, isVolatile, origin }: Access, isOwnFrame: boolean): LocalCause | undefined {
  if (!isOwnFrame && isInCall(origin)) return "call";
  if (isVolatile) return "volatile";
  if (withoutOffset(address).rest.kind === "symbol") return undefined;
  if (address.varies & Varies.input) return "run-time-index";
  if (address.varies & (Varies.thread | Varies.block)) return "thread-index";
  return address.loop ? "loop" : "run-time-index";
}

/** Every access to local memory but the maths library's. One at a constant index has no cause: it only suffers. */
export function localAccesses({ accesses }: Trace): { access: Access; cause: LocalCause | undefined }[] {
  const reductions = accesses.filter(({ base }) => ANGLE_TABLE.test(base?.name ?? "")).map(({ block }) => block);
  const local = accesses.filter(
    ({ space, block }) => space === "local" && !reductions.some((start) => dominates(start, block)),
  );
  const kernelFrames = new Set(local.filter(({ origin }) => !isInCall(origin)).map(({ base }) => base));
  return local.map((access) => ({ access, cause: causeOf(access, !kernelFrames.has(access.base)) }));
}
