// The open documents, by file.
import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { type Connection, TextDocuments } from "vscode-languageserver";
import { TextDocument } from "vscode-languageserver-textdocument";
import { type Source, toSource } from "../read/source/source";
import { readText } from "../toolkit/files";
import { fileOfUri, uriOfFile } from "./uris";

export type Documents = ReturnType<typeof trackDocuments>;

const HEADER = /\.(h|hh|hpp|hxx|inl|inc)$/i;
const KERNEL_CODE = /\b__(global|shared|constant)__\b|<<\s*</;

/** Whether a document gets a check of its own. Other headers still cause one of the files that include them. */
export const isCuda = (document: TextDocument): boolean =>
  /\.cuh?$/i.test(document.uri) ||
  /^cuda/.test(document.languageId) ||
  (HEADER.test(document.uri) && KERNEL_CODE.test(document.getText()));

/** How an editor's text stands to the file. In another encoding than UTF-8, the two can't be compared. */
export function compareWithDisk(file: string, text: string): "same" | "differs" | "other-encoding" {
  const saved = readText(file);
  if (saved === text) return "same";
  return saved !== undefined && existsSync(file) && !isUtf8(readFileSync(file)) ? "other-encoding" : "differs";
}

export function trackDocuments(connection: Connection) {
  const all = new TextDocuments(TextDocument);
  const byFile = new Map<string, { document: TextDocument; source?: Source }>();
  const remember = ({ document }: { document: TextDocument }): void => {
    const file = fileOfUri(document.uri);
    if (file) byFile.set(file, { document });
  };
  all.onDidOpen(remember);
  all.onDidChangeContent(remember);
  all.onDidClose(({ document }) => byFile.delete(fileOfUri(document.uri) ?? ""));
  all.listen(connection);

  return {
    all,
    files: (): string[] => [...byFile.keys()],
    get: (file: string): TextDocument | undefined => byFile.get(file)?.document,
    /** The client's own spelling, where it has one. */
    uriOf: (file: string): string => byFile.get(file)?.document.uri ?? uriOfFile(file),
    /** One object for as long as the text stays the same. Some clients leave the BOM in. */
    sourceOf(file: string): Source | undefined {
      const open = byFile.get(file);
      if (open) open.source ??= toSource(file, open.document.getText().replace(/^\uFEFF/, ""));
      return open?.source;
    },
  };
}
