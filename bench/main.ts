import "../test/support/setup.cjs";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { makeProject } from "../test/support/project";
import { FITTING_FLOATS, type Subject, timeEditing, withProbeSize } from "./editing";
import { coldCheck, fiftyFiles, ownWork } from "./scale";
import { PROBE, SOURCES } from "./sources";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "3" },
    only: { type: "string", multiple: true, default: [...Object.keys(SOURCES), "kernels", "files"] },
    flag: { type: "string", multiple: true, default: [] },
  },
});

function builtIn([name, text]: [string, string]): [string, Subject] {
  const file = join(makeProject({ "k.cu": withProbeSize(text, FITTING_FLOATS) }), "k.cu");
  return [name, { file, text, flags: [], isOurs: true }];
}

const given = (name: string): [string, Subject] => [
  name,
  { file: resolve(name), text: readFileSync(name, "utf8") + PROBE, flags: values.flag, isOurs: false },
];

async function main(): Promise<void> {
  const wants = (part: string): boolean => values.only.includes(part);
  const subjects = [
    ...Object.entries(SOURCES)
      .filter(([name]) => wants(name))
      .map(builtIn),
    ...positionals.map(given),
  ];
  const rows: Record<string, unknown> = {};
  for (const [name, subject] of subjects) rows[name] = await timeEditing(subject, Number(values.runs));
  if (subjects.length > 0) console.table(rows);
  if (wants("kernels")) console.table(await ownWork(Number(values.runs)));
  if (wants("files")) console.table({ "50 files": await fiftyFiles() });
  if (wants("repository")) console.table({ "50 files": await coldCheck(50), "500 files": await coldCheck(500) });
}

main();
