// Works out which tables, columns and loop values a step can use.
import type { ReactNode } from "react";
import { useDraft } from "../draft/useDraft";
import { ScopeContext, useScope } from "../form/context";
import { member } from "../form/Picker";
import { usePreview } from "../preview/usePreview";
import { asList, asString, type Path } from "../yaml/data";
import { surroundings } from "./surroundings";

export function StepScope({ path, isPerRow, children }: { path: Path; isPerRow: boolean; children: ReactNode }) {
  const outer = useScope();
  const name = String(path[1]);
  const { before, loops, own } = surroundings(useDraft().project.find("workflows", name)?.value, path);
  const [from] = asString(own.from).split(".");
  const input = from ? before.findLast(({ step }) => step.id === from) : before.at(-1);

  const preview = usePreview(name, input?.path).query;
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
