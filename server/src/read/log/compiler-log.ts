import type { Arch } from "../../gpu/arch";
import type { CompilerLog } from "./events";
import { LogReader } from "./reader";

/** Reads the output of one compile. For nvlink's, give the architecture, since it does not print a single one. */
export function readCompilerLog(text: string, linkedArch?: Arch): CompilerLog {
  const log: CompilerLog = { entries: [], functions: [], fileConstantBytes: null, problems: [] };
  const reader = new LogReader(
    {
      entry: (entry) => log.entries.push(entry),
      problem: (problem) => log.problems.push(problem),
      function: (func) => log.functions.push(func),
      module: (bytes) => {
        log.fileConstantBytes = bytes ?? log.fileConstantBytes;
      },
    },
    linkedArch,
  );
  text.split(/\r{0,2}\n|\r/).forEach((line, index) => {
    reader.read(line, index + 1);
  });
  reader.flush();
  return log;
}
