// Which values come from asking what the GPU can do. It errs toward yes, since that only turns an error into a warning.
import { groupBy, reach } from "../collections";
import type { Block, HostFunction, Statement } from "./gimple";

const QUERY = /^(cudaGetDeviceProperties|cu(da)?DeviceGetAttribute|cuDeviceComputeCap|cudaFuncGetAttr|cudaOccupancy)/;
/** Members of `cudaDeviceProp`, which may have been filled in elsewhere. */
const PROPERTY = /[.>](major|minor|sharedMemPer\w+|regsPer\w+|maxThreads(Per\w+|Dim)|maxGridSize|clusterLaunch)D\./;
const NAME = /[\w$]*D\.\d+|[\w$]*(?:\.\d+)?_\d+\b(?:\(D\))?/g;
const DEVICE = "device";

/** Temporaries are numbered for each function. All of a function's parameters count as one value. */
function namesIn(text: string, { symbol }: HostFunction): string[] {
  const names = (text.match(NAME) ?? []).map((name) =>
    name.endsWith("(D)") ? `${symbol} parameters` : /D\.\d+$/.test(name) ? name : `${symbol} ${name}`,
  );
  return PROPERTY.test(text) ? [...names, DEVICE] : names;
}

/** The test that decides whether control passes through this block. */
function decidingTest(block: Block): string {
  const passed = reach([block], (at) => (at.condition || at.predecessors.length > 1 ? [] : at.predecessors));
  return [...passed].at(-1)?.condition ?? "";
}

type Flow = [from: string, to: string];

function flowsOf({ block, text, result, callee, arguments: values }: Statement): Flow[] {
  const { owner } = block;
  const into = (target: string | undefined, sources: string[]): Flow[] =>
    target === undefined ? [] : sources.map((source) => [source, target]);
  const variableOf = (written = ""): string | undefined =>
    namesIn(written.replace(/<.*?>|\((?!D\)).*?\)/g, ""), owner)[0];

  if (callee && QUERY.test(callee)) return into(variableOf(values[0]), [DEVICE]);
  // The runtime's other functions return only a status.
  if (callee?.startsWith("cuda")) return [];
  const tests = text.includes("PHI <") ? block.predecessors.map(decidingTest) : [];
  const sources = namesIn([text, ...tests].join(" "), owner);
  if (text.startsWith("return ")) return into(`${owner.symbol} result`, sources);
  if (!callee) return into(variableOf(result), sources);
  return [...into(`${callee} parameters`, sources), ...into(variableOf(result), [...sources, `${callee} result`])];
}

/** Tells whether the test that ends a block looks at the device. */
export function deviceTests(functions: HostFunction[]): (block: Block) => boolean {
  const blocks = functions.flatMap(({ blocks }) => blocks);
  const flows = blocks.flatMap((block) => block.statements.flatMap(flowsOf));
  const bySource = groupBy(flows, ([from]) => from);
  const fromDevice = reach([DEVICE], (name) => bySource.get(name)?.map(([, to]) => to) ?? []);
  return ({ condition = "", owner }) => namesIn(condition, owner).some((name) => fromDevice.has(name));
}
