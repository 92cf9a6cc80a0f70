// The draft: whole texts of the edited files, each with the digest of the file on disk that it began from.
import { createContext, use } from "react";
import type { Definition, Edit } from "../../api/routes";
import { toast } from "../../ui/Toasts";
import { merge } from "../yaml/merge";
import { filesOf, Project, withEndsOf } from "./project";
import { useSaving } from "./saving";
import { type PlacedProblem, useCheck } from "./useCheck";
import { useHistory } from "./useHistory";
import { useSettled } from "./useSettled";

const CHECK_AFTER_MS = 300;
const NO_PROBLEMS: PlacedProblem[] = [];

/** The text of each version on disk that this tab has seen, by its digest. */
const versions = new Map<string, string>();

export function useDraftState(disk: Definition[], saved: Edit[]) {
  const { value: edits, set, reset, undo, redo } = useHistory(saved);
  const settled = useSettled(edits, CHECK_AFTER_MS);
  const check = useCheck(disk, settled);
  const saving = useSaving(edits);
  for (const { digest, text } of disk) versions.set(digest, text);

  const onDisk = (path: string) => disk.find((file) => file.path === path);
  const without = (path: string) => edits.filter((edit) => edit.path !== path);

  function write(path: string, change: () => string) {
    try {
      const original = onDisk(path);
      const text = withEndsOf(original?.text, change());
      const { base } = edits.find((edit) => edit.path === path) ?? { base: original?.digest ?? null };
      set(text === original?.text ? without(path) : [...without(path), { path, text, base }]);
    } catch (error) {
      toast((error as Error).message, "bad");
    }
  }

  /** Absent where both have changed the same lines, or where the version that the edit began from is not known. */
  function combine({ path, text, base }: Edit) {
    const [then, now] = [versions.get(base ?? ""), onDisk(path)];
    const merged = then !== undefined && now && merge(then, text, now.text);
    if (!merged || merged.hasConflict) return undefined;
    return () => set([...without(path), { path, text: merged.text, base: now.digest }]);
  }

  return {
    project: new Project(filesOf(disk, edits), write),
    edits,
    /** The edits as they were when typing last paused. */
    settled,
    problems: check.data?.problems ?? NO_PROBLEMS,
    schedules: check.data?.schedules ?? [],
    checkError: check.error,
    isChecking: settled !== edits || check.isPending || check.isPlaceholderData,
    /** The edits whose file has changed on disk since they began. */
    overtaken: edits
      .filter(({ path, base }) => (base ?? undefined) !== onDisk(path)?.digest)
      .map((edit) => ({ edit, combine: combine(edit), drop: () => set(without(edit.path)) })),
    discard: () => set([]),
    forget: () => reset([]),
    ...{ disk, saving, write, undo, redo },
  };
}

export const DraftContext = createContext<ReturnType<typeof useDraftState> | null>(null);
export const useDraft = () => use(DraftContext)!;
