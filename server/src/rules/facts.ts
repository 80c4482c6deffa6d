import type { Arch } from "../gpu/arch";
import type { Limits } from "../gpu/limits";
import type { Target } from "../gpu/target";
import type { Build } from "../read/build";
import type { LogFunction, Problem, Usage } from "../read/log/events";
import type { Place } from "../read/place";
import type { PtxFunction, PtxModule } from "../read/ptx/module";
import type { KernelSyntax } from "../read/source/kernels";
import type { Source } from "../read/source/source";
import type { ArchFacts } from "./build/facts";
import type { Budget } from "./ci/facts";
import type { LaunchFacts } from "./launch/facts";

/** A `__global__` function as written. In a log, `place` is the log's line and the rest is absent. */
export interface Kernel extends KernelSyntax {
  /** For a kernel of Thrust, CUB or another library: the user's line that brought it in. */
  broughtInAt?: Place;
}

/** A `__shared__` or `__constant__` variable. */
export interface Variable {
  name: string;
  symbol: string;
  bytes: number;
  /** Its name with its dimensions: `tile[32][33]`. */
  place?: Place;
}

/** One entry of the compiled file: a kernel, or one instantiation of it. */
export interface Instance {
  symbol: string;
  /** Demangled, without return type and parameters: `ns::blur<16>`. */
  name: string;
  kernel: Kernel;
  /** Spills include those of the callees. */
  usage: Usage;
  figures: "exact" | "provisional" | "limits-only";
  /** Why the figures are not exact, or what else a reader should know of them. */
  caveats: string[];
  spillingCallees: LogFunction[];
  /** Static ones only, largest first. */
  sharedVariables: Variable[];
  /** Absent in a log, and where the compile stopped before PTX. */
  entry?: PtxFunction;
}

/** Which code is analysed, and how it is compiled here. */
export interface Code {
  /** The build's architecture, whose compile-time limits and features hold. For PTX, its virtual architecture. */
  built: Arch;
  /** What is given to nvcc. They differ from the build's where the toolkit can't compile it. */
  virtual: Arch;
  real: Arch;
  /** `jit`: the driver assembles the build's PTX. `ptx`: the build only checks this PTX, and nothing runs it. */
  kind: "binary" | "jit" | "limits-only" | "ptx";
}

/** A problem with its place in the user's own code, or at the top of the file where it has none. */
export type PlacedProblem = Problem & { place: Place; related: { place: Place; message: string }[] };

export interface ToolkitFacts {
  /** `13.0.88`. */
  version: string;
  /** What it can compile, without suffixes. */
  archs: Arch[];
}

/** All that is known of one file on one target. */
export interface Facts {
  /** The file that was asked for; `build.unit` is the one that was compiled. */
  file: string;
  target: Target;
  /** False for an architecture that is checked only because the build compiles it. Its instances are not reported. */
  isTarget: boolean;
  /** The target's own. Undefined for an architecture newer than the table. */
  limits: Limits | undefined;
  /** Undefined where the build holds nothing that runs on the target. */
  code: Code | undefined;
  build: Build;
  toolkit: ToolkitFacts | undefined;
  instances: Instance[];
  /** The user's own files among those compiled, the unit first. Empty in a log. */
  files: string[];
  /** For a library's header, the user's `#include` that brought it in. */
  libraryOrigin: (file: string) => Place | undefined;
  constants: Variable[];
  fileConstantBytes: number | null;
  problems: PlacedProblem[];
  ptx: PtxModule | undefined;
  arch: ArchFacts;
  host: LaunchFacts;
  budgets: Budget[];
  /** The text that was compiled. Undefined for a file that can't be read, and in a log. */
  source: (file: string) => Source | undefined;
}
