// Answers the client's questions about a document, from what is on display.
import { type Connection, type Hover, type InlayHint, MarkupKind, type Range } from "vscode-languageserver";
import { contains } from "../read/place";
import { actionsAt } from "./actions";
import type { Display, ShownLayer } from "./display";
import type { Documents } from "./documents";
import { kernelAround } from "./kernels";
import { lensesOf } from "./lens";
import type { Cursor } from "./protocol";
import { checkedPoint } from "./shown";
import { fileOfUri } from "./uris";
import type { Session, View } from "./view";
import { accessView } from "./views/access";
import { kernelView } from "./views/kernel";
import { launchView } from "./views/launch";
import { logView } from "./views/log";
import { ptxView } from "./views/ptx";
import { tuningView } from "./views/tuning";

const TOPICS = [launchView, accessView, tuningView, logView, ptxView];
const VIEWS: View[] = [kernelView(TOPICS), ...TOPICS];

const markup = (value: string) => ({ kind: MarkupKind.Markdown, value });

export function provideFeatures(connection: Connection, documents: Documents, display: Display): Session {
  const layersOf = (uri: string): ShownLayer[] => display.layersFor(fileOfUri(uri) ?? "");

  function at({ uri, position }: Cursor) {
    for (const { analysis, shown, showsKernelAt } of layersOf(uri)) {
      const point = checkedPoint(analysis, documents, shown.file, position);
      if (showsKernelAt({ ...point, endLine: point.line, endColumn: point.column })) return { shown, point };
    }
    return undefined;
  }

  function hover(cursor: Cursor): Hover | null {
    const here = at(cursor);
    const parts = VIEWS.flatMap((view) => (here && view.hover?.(here.shown, here.point)) ?? []);
    if (here && parts[0]) {
      const range = contains(parts[0].place, here.point) ? here.shown.rangeOf(parts[0].place) : undefined;
      return { contents: markup(parts.map(({ markdown }) => markdown).join("\n\n---\n\n")), range };
    }
    const document = documents.all.get(cursor.uri);
    if (!document || here) return null;
    const { line, character } = cursor.position;
    const text = document.getText({ start: { line, character: 0 }, end: { line: line + 1, character: 0 } }).trimEnd();
    const [markdown] = VIEWS.flatMap((view) => view.hoverText?.(document, text, character) ?? []);
    return markdown ? { contents: markup(markdown) } : null;
  }

  /** They come with the launches, so until a check is whole, those of the last whole one stay. */
  function inlayHints(uri: string, { start, end }: Range): InlayHint[] {
    const layer = layersOf(uri).find(({ analysis, result }) => analysis === result.settled);
    if (!layer?.settings.inlayHints) return [];
    const { shown } = layer;
    return VIEWS.flatMap((view) => view.inlayHints?.(shown) ?? []).flatMap(({ place, words }) => {
      const position = place.file === shown.file && shown.rangeOf(place)?.end;
      if (!position || position.line < start.line || position.line > end.line) return [];
      const { label, markdown } = words();
      return { position, label, tooltip: markup(markdown), paddingLeft: true };
    });
  }

  connection.onHover(({ textDocument: { uri }, position }) => hover({ uri, position }));
  connection.onCodeLens(({ textDocument: { uri } }) => lensesOf(uri, layersOf(uri)));
  connection.onCodeAction(({ textDocument: { uri }, range }) =>
    actionsAt(display.findingLayers(fileOfUri(uri) ?? ""), documents, range),
  );
  connection.languages.inlayHint.on(({ textDocument: { uri }, range }) => inlayHints(uri, range));

  const session: Session = {
    shownOf: (uri) => layersOf(uri)[0]?.shown,
    at(cursor) {
      const here = at(cursor);
      return here && { ...here, kernel: kernelAround(here.shown.analysis, here.point) };
    },
    handle: (method, handler) => void connection.onRequest<unknown, never>(method, handler),
  };
  for (const view of VIEWS) view.register?.(session);
  return session;
}
