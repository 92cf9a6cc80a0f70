import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useApi } from "../../api/hooks";
import type { Definition, Edit, Problem } from "../../api/routes";
import type { Path } from "../yaml/data";
import { pathAt } from "../yaml/document";
import { filesOf, type ProjectFile } from "./project";

export interface PlacedProblem extends Problem {
  /** The entry that it is about, so that a form can show it. */
  path: Path;
}

export function offsetOf(text: string, { line, column }: Problem) {
  const above = text.split("\n", Math.max(0, line - 1));
  return Math.min(text.length, above.reduce((sum, one) => sum + one.length + 1, 0) + Math.max(0, column - 1));
}

function place(problem: Problem, files: ProjectFile[]): PlacedProblem {
  const file = files.find(({ path }) => path === problem.file);
  return { ...problem, path: file?.yaml ? pathAt(file.yaml.document.contents, offsetOf(file.text, problem)) : [] };
}

/** What the compiler makes of the draft. */
export function useCheck(disk: Definition[], edits: Edit[]) {
  const api = useApi();
  return useQuery({
    queryKey: [api.space, "check", disk.map(({ digest }) => digest), edits],
    queryFn: async ({ signal }) => {
      const { problems, schedules } = await api.send("post", "draft/check", {}, { edits }, { signal });
      const files = problems.length > 0 ? filesOf(disk, edits) : [];
      return { problems: problems.map((problem) => place(problem, files)), schedules };
    },
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
}
