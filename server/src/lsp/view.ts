import type { CancellationToken, Range, WorkspaceEdit } from "vscode-languageserver";
import type { TextDocument } from "vscode-languageserver-textdocument";
import type { Analysis } from "../analysis/types";
import type { Edit, Place, Point } from "../read/place";
import type { Facts, Instance } from "../rules/facts";
import type { Cursor, Requests } from "./protocol";

/** An instance, with the facts of the target that it was compiled for. */
export interface Compiled {
  facts: Facts;
  instance: Instance;
}

/** A check's result as seen from an open document, which may have been edited since. */
export interface Shown {
  file: string;
  analysis: Analysis;
  isStale: boolean;
  /** Where a place of the checked text is now; undefined if it was deleted. */
  rangeOf: (place: Place) => Range | undefined;
  /** Undefined if any text that the edits touch has changed since the check. */
  workspaceEditOf: (edits: Edit[]) => WorkspaceEdit | undefined;
}

export interface Session {
  shownOf: (uri: string) => Shown | undefined;
  /** The cursor as a point of the checked text, and the instances of the kernel that it is in or on a launch of. */
  at: (cursor: Cursor) => { shown: Shown; point: Point; kernel: Compiled[] } | undefined;
  handle: <Method extends keyof Requests>(
    method: Method,
    handler: (
      parameters: Requests[Method][0],
      token: CancellationToken,
    ) => Requests[Method][1] | Promise<Requests[Method][1]>,
  ) => void;
}

/** One topic's share of what the editor shows. Text is Markdown, and places are in the checked text. */
export interface View {
  hover?: (shown: Shown, point: Point) => { place: Place; markdown: string } | undefined;
  /** For documents that are not compiled, such as logs and PTX. */
  hoverText?: (document: TextDocument, line: string, character: number) => string | undefined;
  /** Paragraphs under the table of a kernel's hover. The instances come worst first. */
  kernelNotes?: (kernel: Compiled[]) => string[];
  /** Each is shown at the end of its place. Only those on screen are asked for their words. */
  inlayHints?: (shown: Shown) => { place: Place; words: () => { label: string; markdown: string } }[];
  /** Adds the topic's own requests. */
  register?: (session: Session) => void;
}
