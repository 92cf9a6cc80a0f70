import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { useParams } from "react-router";
import { useApi, useGet } from "../api/hooks";
import type { Definition, Edit } from "../api/routes";
import { Loaded } from "../ui/Page";
import { DraftBar } from "./draft/DraftBar";
import { Overtaken } from "./draft/Overtaken";
import { inTurn } from "./draft/saving";
import { DraftContext, useDraftState } from "./draft/useDraft";
import { ShapesContext } from "./form/context";
import { type Schema, Shapes } from "./form/shape";
import { Outline } from "./Outline";
import { Workbench } from "./Workbench";

export function BuildPage() {
  const api = useApi();
  const { section, name } = useParams();
  const schema = useGet("/api/v1/schema", {}, { changes: "never" });
  const shapes = useMemo(() => new Shapes(schema.data as Schema), [schema.data]);
  const disk = useGet("definitions", {}, { changes: "with definitions", poll: () => 3000 });
  const draft = useQuery({
    queryKey: [api.space, "draft"],
    queryFn: () => inTurn(() => api.get("draft", {})),
    staleTime: Infinity,
    gcTime: 0,
  });
  if (!schema.data) return <Loaded query={schema}>{() => null}</Loaded>;
  if (!disk.data) return <Loaded query={disk}>{() => null}</Loaded>;
  return (
    <Loaded query={draft}>
      {({ edits }) => (
        <ShapesContext value={shapes}>
          <WithDraft disk={disk.data.items} saved={edits}>
            <title>{`${name ?? "Build"} · ${api.space} · Eddy`}</title>
            <div className="build">
              <DraftBar />
              <Overtaken />
              <div className="build-body">
                <Outline />
                <Workbench key={`${section}/${name}`} />
              </div>
            </div>
          </WithDraft>
        </ShapesContext>
      )}
    </Loaded>
  );
}

function WithDraft({ disk, saved, children }: { disk: Definition[]; saved: Edit[]; children: ReactNode }) {
  return <DraftContext value={useDraftState(disk, saved)}>{children}</DraftContext>;
}
