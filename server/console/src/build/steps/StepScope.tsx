// Works out which tables, columns and loop values a step can use.
import type { ReactNode } from "react";
import { useDraft } from "../draft/useDraft";
import { ScopeContext, useScope } from "../form/context";
import { member } from "../form/Picker";
import { usePreview } from "../preview/usePreview";
import { asList, asMap, asString, type Data, type DataMap, type Path } from "../yaml/data";

/** The steps that come before the one at a path, nearest last, and the loops around it. */
function surroundings(workflow: Data | undefined, path: Path) {
  const before: { step: DataMap; path: Path }[] = [];
  const loops: DataMap[] = [];
  let here = workflow;
  for (let depth = 2; depth < path.length; depth++) {
    const key = path[depth]!;
    if (typeof key === "number") {
      const earlier = asList(here).slice(0, key);
      before.push(...earlier.map((step, at) => ({ step: asMap(step), path: [...path.slice(0, depth), at] })));
    }
    here = typeof key === "number" ? asList(here)[key] : asMap(here)[key];
    if (key === "for_each") loops.push(asMap(here));
  }
  return { before, loops, own: asMap(here) };
}

export function StepScope({ path, isPerRow, children }: { path: Path; isPerRow: boolean; children: ReactNode }) {
  const outer = useScope();
  const name = String(path[1]);
  const { before, loops, own } = surroundings(useDraft().project.find("workflows", name)?.value, path);
  const [from] = asString(own.from).split(".");
  const input = from ? before.findLast(({ step }) => step.id === from) : before.at(-1);

  const preview = usePreview(name, input?.path);
  const columns = (input && preview.data?.columns.map((column) => column.name)) ?? [];
  const values = loops.flatMap((loop) => (loop.in ? ["value"] : loop.by ? asList(loop.by).map(asString) : columns));
  const scope = {
    names: { ...outer.names, "Loop values": [...new Set(values)].map((value) => member("item", value)) },
    tables: before.map(({ step }) => asString(step.id)).filter(Boolean),
    columns,
    isPerRow,
  };
  return <ScopeContext value={scope}>{children}</ScopeContext>;
}
