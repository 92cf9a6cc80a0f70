import { yaml } from "@codemirror/lang-yaml";
import { setDiagnostics } from "@codemirror/lint";
import { Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useLayoutEffect, useRef } from "react";
import { flushSync } from "react-dom";
import type { Problem } from "../../api/routes";
import type { ProjectFile } from "../draft/project";
import { offsetOf } from "../draft/useCheck";
import { useDraft } from "../draft/useDraft";
import { problemText } from "../form/context";
import type { Path } from "../yaml/data";
import { rangeAt } from "../yaml/document";
import { extensions, markLines } from "./extensions";

export interface EditorHandle {
  goTo: (problem: Problem) => void;
}

/** The one stretch in which two texts differ, so that the cursor and the scroll position stay. */
function difference(old: string, text: string) {
  const most = Math.min(old.length, text.length);
  let [from, tail] = [0, 0];
  while (from < most && old[from] === text[from]) from++;
  while (tail < most - from && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  return { from, to: old.length - tail, insert: text.slice(from, text.length - tail) };
}

interface EditorProps {
  file: ProjectFile;
  /** The entry that the form shows. */
  shown: Path;
  isMarked: boolean;
  ref: Ref<EditorHandle>;
}

export function Editor({ file, shown, isMarked, ref }: EditorProps) {
  const { write, problems } = useDraft();
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);

  const typed = useEffectEvent((text: string) => flushSync(() => write(file.path, () => text)));
  const create = useEffectEvent(
    () =>
      new EditorView({
        parent: host.current!,
        doc: file.text,
        extensions: [
          extensions,
          file.yaml ? yaml() : EditorView.lineWrapping,
          EditorView.contentAttributes.of({ "aria-label": `Text of ${file.path}`, tabindex: "0" }),
          EditorView.updateListener.of(({ docChanged, transactions, state }) => {
            if (docChanged && !transactions.some((one) => one.annotation(Transaction.remote)))
              typed(state.doc.toString());
          }),
        ],
      }),
  );
  useLayoutEffect(() => {
    view.current = create();
    return () => view.current?.destroy();
  }, [file.path]);

  useLayoutEffect(() => {
    const old = view.current!.state.doc.toString();
    const annotations = [Transaction.remote.of(true), Transaction.addToHistory.of(false)];
    if (old !== file.text) view.current!.dispatch({ changes: difference(old, file.text), annotations });
  }, [file.text]);

  const { from, to } = (file.yaml && rangeAt(file.yaml.document, shown)) ?? {};
  useEffect(() => {
    const range = isMarked && from !== undefined && to !== undefined ? { from, to } : undefined;
    view.current!.dispatch({ effects: markLines.of(range) });
  }, [file.path, from, to, isMarked]);

  const reveal = useEffectEvent(() => {
    const { scrollDOM } = view.current!;
    // Not `scrollIntoView`, which would scroll the page too.
    if (from !== undefined) scrollDOM.scrollTop = view.current!.lineBlockAt(from).top - 40;
  });
  const place = shown.join("/");
  useEffect(() => {
    const frame = requestAnimationFrame(reveal);
    return () => cancelAnimationFrame(frame);
  }, [file.path, place]);

  useEffect(() => {
    const { state } = view.current!;
    const text = state.doc.toString();
    const diagnostics = problems
      .filter((problem) => problem.file === file.path)
      .map((problem) => {
        const start = offsetOf(text, problem);
        const end = start + /^[^\s:,]*/.exec(text.slice(start, start + 200))![0].length;
        return { from: start, to: end, severity: problem.severity, message: problemText(problem) };
      });
    view.current!.dispatch(setDiagnostics(state, diagnostics));
  }, [file.path, problems]);

  useImperativeHandle(ref, () => ({
    goTo(problem) {
      view.current?.dispatch({ selection: { anchor: offsetOf(file.text, problem) }, scrollIntoView: true });
      view.current?.focus();
    },
  }));
  return <div ref={host} className="editor" />;
}
