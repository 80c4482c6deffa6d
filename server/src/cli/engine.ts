// Our work comes in bursts of a second or two. Left alone, V8 spends more CPU time on optimising the code of such a
// burst than that saves, and takes it from the compilers. So only what stays hot is optimised.
import { setFlagsFromString } from "node:v8";

/** Each is 15 to 50 times its default. V8 prints an error for a flag that it does not have. */
export function tuneEngine(): void {
  const isNode20 = process.versions.v8.startsWith("11.3.");
  setFlagsFromString(isNode20 ? "--interrupt-budget=1000000" : "--invocation-count-for-turbofan=45000");
  setFlagsFromString("--wasm-tiering-budget=100000000");
}
