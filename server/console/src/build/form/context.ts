// What a form knows besides its own value.
import { createContext, use } from "react";
import type { Problem } from "../../api/routes";
import { useDraft } from "../draft/useDraft";
import { isSamePath, type Path, startsWith } from "../yaml/data";
import type { Slot } from "../yaml/Slot";
import type { Shapes } from "./shape";

export const ShapesContext = createContext<Shapes | null>(null);
export const useShapes = () => use(ShapesContext)!;

/** The names that can be used where the form is. */
export interface Scope {
  /** Template names, such as `params.day`, by the picker's heading. */
  names: Record<string, string[]>;
  columns: string[];
  tables: string[];
  isPerRow?: boolean;
}

export const ScopeContext = createContext<Scope>({ names: {}, columns: [], tables: [] });
export const useScope = () => use(ScopeContext);

/** The step that is open, which the editor marks and the preview shows. */
export const FocusContext = createContext<{ focus?: Path; setFocus: (path?: Path) => void }>({
  setFocus: () => undefined,
});
export const useFocus = () => use(FocusContext);

export function useProblems(slot: Slot, reach: "here" | "within") {
  const isAbout = reach === "here" ? isSamePath : startsWith;
  return useDraft().problems.filter(({ file, path }) => file === slot.file && isAbout(path, slot.path));
}

export const problemText = ({ message, help }: Problem) => (help ? `${message}; ${help}` : message);

export function toneOf(problems: Problem[]) {
  if (problems.length === 0) return "good";
  return problems.some(({ severity }) => severity === "error") ? "bad" : "warn";
}
