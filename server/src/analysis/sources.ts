import { dirname, sep } from "node:path";
import { cached } from "../read/collections";
import { type FileLine, type Place, startOfLine } from "../read/place";
import type { IncludedFile } from "../read/preprocessed";
import { linePlace, toSource } from "../read/source/source";
import type { Facts } from "../rules/facts";
import { readSource } from "../toolkit/files";

export type SourceReader = Facts["source"];

/** Reads each file once, so that a check's places all refer to one text. `texts` go before the disk. */
export const sourceReader = (texts: ReadonlyMap<string, string>): SourceReader =>
  cached((file) => {
    const text = texts.get(file);
    return text === undefined ? readSource(file) : toSource(file, text);
  });

export function placeOfLine(read: SourceReader, { file, line }: FileLine): Place {
  const source = read(file);
  const isThere = source && line <= source.lineStarts.length;
  return isThere ? linePlace(source, line) : startOfLine(file, line);
}

const VENDORED = /^.*[\\/](?:third[_-]?party|3rd[_-]?party|_deps|site-packages|dist-packages|vendor|externals?)[\\/]/i;

/** Tells the user's own files from the headers of the toolkit, the system and vendored libraries. */
export function sortFiles(included: IncludedFile[], unit: string, read: SourceReader) {
  const runtime = included.find(({ file }) => file.endsWith(`${sep}cuda_runtime.h`));
  const toolkitFolder = runtime && dirname(runtime.file) + sep;
  const isLibrary = ({ file, isSystem }: IncludedFile): boolean => {
    const folder = toolkitFolder && file.startsWith(toolkitFolder) ? toolkitFolder : VENDORED.exec(file)?.[0];
    return file !== unit && (isSystem || (folder !== undefined && !unit.startsWith(folder)));
  };

  // Files come in the order of their first inclusion, so an includer's origin is known before it is needed.
  const origins = new Map<string, FileLine>();
  for (const header of included) {
    const { file, includedAt = { file: unit, line: 1 } } = header;
    if (isLibrary(header) && !origins.has(file)) origins.set(file, origins.get(includedAt.file) ?? includedAt);
  }
  const own = included.map(({ file }) => file).filter((file) => !origins.has(file));
  const libraryOrigin = (file: string): Place | undefined => {
    const origin = origins.get(file);
    return origin && placeOfLine(read, origin);
  };
  return { files: [...new Set([unit, ...own])], libraryOrigin };
}
