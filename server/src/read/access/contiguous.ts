// Clears the accesses in which a warp's lanes use one address, or neighbouring ones: their cost need not be measured.
import { type Arch, archMajor } from "../../gpu/arch";
import { WARP_THREADS } from "../../gpu/limits";
import { WORD_BYTES } from "./costs";
import { type Expression, Varies } from "./expression";
import type { Access } from "./memory";
import type { Shape } from "./shape";
import { type SlopeOf, slopesAlong } from "./slopes";

/** Whether the lanes that pass a guard are neighbours, in the first iteration of the loops around it. */
function keepsNeighbours(guard: Expression, slopeOf: SlopeOf): boolean {
  const { kind, name, operands, varies } = guard;
  if (!(varies & Varies.thread) || kind === "carried") return true;
  if (kind === "logic" && name === "and") return operands.every((operand) => keepsNeighbours(operand, slopeOf));
  const test = kind === "logic" ? (operands[0] as Expression) : guard;
  const isEven = (operand: Expression): boolean => !Number.isNaN(slopeOf(operand));
  return test.comparison ? test.operands.every(isEven) : slopeOf(test) === 0;
}

export function contiguousIn({ block: [width] }: Shape, arch: Arch): (access: Access) => boolean {
  const slopeOf = slopesAlong("lane", width);
  const hasWholeWarps = (width ?? 0) % WARP_THREADS === 0;
  // Up to sm_37, banks serve only neighbouring words without a conflict.
  const servesAnyWidth = archMajor(arch) > 3;
  return ({ kind, space, address, bytes, guard }) => {
    if (!space || kind === "other") return false;
    if (!(address.varies & Varies.thread)) return true;
    const strideBytes = hasWholeWarps ? Math.abs(slopeOf(address)) : undefined;
    if (strideBytes !== 0 && strideBytes !== bytes) return false;
    // A warp's single bytes may lie across two sectors, where one would do.
    return space === "shared" ? servesAnyWidth || bytes === WORD_BYTES : bytes > 1 && keepsNeighbours(guard, slopeOf);
  };
}
