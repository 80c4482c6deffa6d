// Our work comes in bursts of a second or two. Left alone, V8 spends more CPU time on optimising the code of such a
// burst than that saves, and takes it from the compilers. So only what stays hot is optimised.
import { setFlagsFromString } from "node:v8";

/** The first is 15 times its default. V8 renamed it after Node 20, and prints an error for a name that it lacks. */
export function tuneEngine(): void {
  const isNode20 = process.versions.v8.startsWith("11.3.");
  setFlagsFromString(isNode20 ? "--interrupt-budget=1000000" : "--invocation-count-for-turbofan=45000");
  setFlagsFromString("--wasm-tiering-budget=100000000");
}
