import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import { hasStatus } from "../../api/client";
import { useApi } from "../../api/hooks";
import type { Edit, Field } from "../../api/routes";
import { type Entries, recordOf } from "../../pages/workflows/FieldInputs";
import { useDraft } from "../draft/useDraft";
import { asksOutside, surroundings } from "../steps/surroundings";
import { asList, asMap, asString, type Data, mainOf, type Path } from "../yaml/data";
import { upTo } from "./upTo";

/** The parameter values that previews run with. */
export const SamplesContext = createContext<{ samples: Entries; setSamples: (samples: Entries) => void }>({
  samples: {},
  setSamples: () => undefined,
});

/** A step's position in each list around it. A handler's steps have none, as they cannot be previewed. */
export function positionsOf([section, , ...rest]: Path) {
  const isInBody = rest.every((key, at) => typeof key !== "number" || rest[at - 1] === "steps");
  return section === "workflows" && isInBody ? rest.filter((key) => typeof key === "number") : undefined;
}

export function paramsOf(workflow?: Data): Record<string, Field> {
  const fields = Object.entries(asMap(asMap(workflow).params)).map(([name, field]): [string, Field] => {
    const { default: fallback, one_of, description } = asMap(field);
    const type = asString(mainOf(field, "type"));
    return [name, { type, default: fallback, one_of: asList(one_of), description: asString(description), keep: false }];
  });
  return Object.fromEntries(fields);
}

/**
 * Follows the draft as it is typed, unless that would send half-typed requests to a database or a web service:
 * then it waits to be asked, and keeps its last answer.
 */
export function usePreview(workflow: string, path?: Path) {
  const api = useApi();
  const { project, disk, edits, settled } = useDraft();
  const { samples } = use(SamplesContext);
  const written = project.find("workflows", workflow)?.value;
  const step = path && positionsOf(path);
  const { before, own } = surroundings(written, path ?? []);
  const find = (section: string, name: string) => project.find(section, name)?.value;
  const isOnDemand = [...before.map((one) => one.step), own].some((one) => asksOutside(one, find));
  const inputs = isOnDemand ? [] : [samples, settled, disk.map(({ digest }) => digest)];
  const query = useQuery({
    queryKey: [api.space, "preview", workflow, step, ...inputs],
    queryFn: ({ signal }) => {
      const asked = { workflow, step: step!, params: recordOf(paramsOf(written), samples) };
      const ask = (tried: Edit[]) => api.send("post", "draft/preview", {}, { ...asked, edits: tried }, { signal });
      return ask(edits).catch((error: unknown) => {
        if (hasStatus(error, 422)) return ask(upTo(path!, disk, edits));
        throw error;
      });
    },
    // A position means something only in the text that it was taken from.
    enabled: !!step && !isOnDemand && edits === settled,
    placeholderData: isOnDemand ? undefined : keepPreviousData,
    staleTime: 10_000,
    gcTime: isOnDemand ? 300_000 : 10_000,
    refetchOnWindowFocus: false,
  });
  return { query, isOnDemand, isBusy: query.isFetching || (!!step && !isOnDemand && edits !== settled) };
}
