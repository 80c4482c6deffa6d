// Runs the checks of open files: the one after a save, and the one ahead of it, when typing pauses.
import { checkFile } from "../analysis/check";
import { isolateEditedKernel } from "../analysis/edited-kernel";
import type { Analysis, CheckRequest } from "../analysis/types";
import { readText } from "../toolkit/files";
import { CAN_COMPILE_BUFFERS } from "../toolkit/stage";
import type { Display } from "./display";
import { compareWithDisk, type Documents } from "./documents";
import type { Scope } from "./results";
import { createScheduler } from "./scheduler";
import type { Workspace } from "./workspace";

export type Checks = ReturnType<typeof createChecks>;

/** Which compile gets a free core first. */
export const PRIORITY = { editedKernel: 5, visible: 4, open: 3, ahead: 2, workspace: 1 };

type Texts = Required<Pick<CheckRequest, "buffers" | "decoded">>;

export function createChecks(
  documents: Documents,
  workspace: Workspace,
  display: Display,
  onError: (error: unknown) => void,
) {
  const scheduler = createScheduler(onError);
  /** The editor's text at the last open or save, where the disk does not give it. */
  const savedTexts = new Map<string, { text: string; isOnDisk: boolean }>();
  const ahead = new Map<string, { controller: AbortController; text: string | undefined }>();
  /** Checks are numbered as they start, and a result is dropped if a later one is already on show. */
  const shownNumbers = new Map<string, number>();
  let lastNumber = 0;
  let visible = new Set<string>();

  function textsAsSaved(): Texts {
    const texts = (isOnDisk: boolean) =>
      new Map([...savedTexts].filter(([, it]) => it.isOnDisk === isOnDisk).map(([file, { text }]) => [file, text]));
    return { buffers: texts(false), decoded: texts(true) };
  }

  /** Of the open documents that the file's last check read. */
  function textsAsTyped(file: string): Texts {
    const read = [file, ...(display.resultOf(file)?.latest.facts[0]?.files ?? [])];
    const typed = read
      .flatMap((other) => documents.sourceOf(other) ?? [])
      .filter((it) => compareWithDisk(it.file, it.text) !== "same");
    return { buffers: new Map(typed.map((source) => [source.file, source.text])), decoded: new Map() };
  }

  function showIfNewest(number: number, { project, signal }: CheckRequest, analysis: Analysis, scope: Scope): void {
    if (signal?.aborted || number < (shownNumbers.get(analysis.file) ?? 0)) return;
    shownNumbers.set(analysis.file, number);
    display.update(analysis, scope, project.settings);
  }

  async function checkEditedKernel(number: number, request: CheckRequest, text: string | undefined): Promise<void> {
    const { settled } = display.resultOf(request.file) ?? {};
    const edited = CAN_COMPILE_BUFFERS && settled && text !== undefined && isolateEditedKernel(settled, text);
    if (!edited) return;
    const buffers = new Map(request.buffers).set(request.file, edited.text);
    const decoded = new Map(request.decoded).set(request.file, text);
    const analysis = await checkFile({
      ...request,
      buffers,
      decoded,
      priority: PRIORITY.editedKernel,
      isDeviceOnly: true,
    });
    if (analysis.status === "checked") showIfNewest(number, request, analysis, edited);
  }

  function stopAhead(file: string): void {
    ahead.get(file)?.controller.abort();
    ahead.delete(file);
  }

  async function runCheck(file: string, useCache: boolean, signal: AbortSignal): Promise<void> {
    const number = ++lastNumber;
    const project = await workspace.projectOf(file);
    const texts = project.settings.checkOn === "type" && CAN_COMPILE_BUFFERS ? textsAsTyped(file) : textsAsSaved();
    const text = texts.buffers.get(file) ?? texts.decoded.get(file) ?? readText(file);
    // A compile of this very text is left to run: the check will find its result in the cache.
    if (ahead.get(file)?.text !== text) stopAhead(file);

    const request = {
      file,
      project,
      ...texts,
      signal,
      useCache,
      priority: visible.has(file) ? PRIORITY.visible : PRIORITY.open,
    };
    const overtaken = new AbortController();
    const early = AbortSignal.any([signal, overtaken.signal]);
    checkEditedKernel(number, { ...request, signal: early }, text).catch((error) => early.aborted || onError(error));
    const showAs = (scope: Scope) => (analysis: Analysis) => {
      overtaken.abort();
      showIfNewest(number, request, analysis, scope);
    };
    showAs("whole")(await checkFile({ ...request, onProgress: showAs("device") }));
    if (!signal.aborted && !scheduler.hasWaiting(file)) display.setChecking(file, false);
  }

  async function runAhead(file: string, signal: AbortSignal): Promise<void> {
    const number = ++lastNumber;
    const request = {
      file,
      project: await workspace.projectOf(file),
      ...textsAsTyped(file),
      signal,
      priority: PRIORITY.ahead,
    };
    const analysis = await checkFile(request);
    // Half-typed code does not compile, and the user knows it.
    if (request.project.settings.checkOn === "type" && analysis.status === "checked") {
      showIfNewest(number, request, analysis, "whole");
    }
  }

  return {
    check(file: string, useCache = true): void {
      display.setChecking(file, true);
      scheduler.supersede(file, (signal) => runCheck(file, useCache, signal));
    },
    /** Compiles the unsaved text, so that the save finds its answer in the cache. */
    checkAhead(file: string): void {
      if (!CAN_COMPILE_BUFFERS) return;
      stopAhead(file);
      const controller = new AbortController();
      ahead.set(file, { controller, text: documents.sourceOf(file)?.text });
      runAhead(file, controller.signal).catch((error) => controller.signal.aborted || onError(error));
    },
    /** Takes the document's text as the file's. Without a document, the disk alone counts. */
    noteSaved(file: string, text?: string): void {
      const standing = text === undefined ? "same" : compareWithDisk(file, text);
      if (text === undefined || standing === "same") savedTexts.delete(file);
      else if (standing === "other-encoding" || CAN_COMPILE_BUFFERS) {
        savedTexts.set(file, { text, isOnDisk: standing !== "differs" });
      }
    },
    setVisible(files: string[]): void {
      visible = new Set(files);
    },
    close(file: string): void {
      scheduler.cancel(file);
      stopAhead(file);
      for (const held of [savedTexts, shownNumbers]) held.delete(file);
      display.forget(file);
    },
  };
}
