import { CircleAlert, CircleCheck, LoaderCircle, TriangleAlert } from "lucide-react";
import { useRef } from "react";
import { plural } from "../../ui/format";
import { useGo } from "../../ui/links";
import { Prose } from "../../ui/Text";
import type { ProjectFile } from "../draft/project";
import type { PlacedProblem } from "../draft/useCheck";
import { useDraft } from "../draft/useDraft";
import { problemText, toneOf, useFocus } from "../form/context";
import type { Path } from "../yaml/data";
import { Editor, type EditorHandle } from "./Editor";

/** A file's text, with the compiler's problems below it. */
export function EditorPane({ file, entry }: { file: ProjectFile; entry: Path }) {
  const { problems } = useDraft();
  const { focus } = useFocus();
  const editor = useRef<EditorHandle>(null);
  const go = useGo();
  const open = (problem: PlacedProblem) => {
    if (problem.file === file.path) editor.current?.goTo(problem);
    else go(`build/file/${encodeURIComponent(problem.file)}`);
  };
  return (
    <section className="pane" aria-label="Editor">
      <header>
        <h2 className="grow">{file.path}</h2>
        <Verdict />
      </header>
      <Editor ref={editor} file={file} shown={focus ?? entry} isMarked={!!focus || entry[0] !== "workflows"} />
      {problems.length > 0 && (
        <ul className="problems" aria-label="Problems">
          {problems.map((problem, at) => (
            <li key={at}>
              <button onClick={() => open(problem)}>
                {problem.severity === "error" ? (
                  <CircleAlert className="toned bad" />
                ) : (
                  <TriangleAlert className="toned warn" />
                )}
                <span className="grow">
                  <Prose text={problemText(problem)} />
                </span>
                <span className="muted">{problem.file === file.path ? `line ${problem.line}` : problem.file}</span>
              </button>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

function Verdict() {
  const { problems, isChecking, checkError } = useDraft();
  const tone = checkError ? "bad" : toneOf(problems);
  const Icon = isChecking ? LoaderCircle : tone === "good" ? CircleCheck : CircleAlert;
  return (
    <span className={`badge ${tone}`} role="status" aria-busy={isChecking} title={checkError?.message}>
      <Icon className={isChecking ? "spin" : undefined} />
      {checkError ? "Not checked" : problems.length > 0 ? plural(problems.length, "problem") : "No problems"}
    </span>
  );
}
