import { keepPreviousData, queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { useParams } from "react-router";
import { toast } from "../ui/Toasts";
import { type Changes, refresh } from "./cache";
import { Api } from "./client";
import type { Params, Reply, Route } from "./routes";

export function useApi() {
  const { space = "" } = useParams();
  return useMemo(() => new Api(space), [space]);
}

interface ReadOptions<T> {
  enabled?: boolean;
  changes?: Changes;
  /** Reads again whenever this differs. */
  version?: unknown;
  /** Milliseconds until the next read, for what the live stream does not tell. */
  poll?: (reply: T) => number | false;
}

export function reading<R extends Route<"get">>(
  api: Api,
  route: R,
  params: Params<"get", R>,
  { enabled, changes = "with runs", version, poll }: ReadOptions<Reply<"get", R>> = {},
) {
  return queryOptions<Reply<"get", R>>({
    queryKey: [api.space, route, params, version],
    queryFn: ({ signal }) => api.get(route, params, signal),
    enabled,
    meta: { changes },
    staleTime: changes === "never" ? Infinity : 0,
    refetchInterval: ({ state }) => (state.data !== undefined && poll ? poll(state.data) : false),
    placeholderData: keepPreviousData,
  });
}

export function useGet<R extends Route<"get">>(
  route: R,
  params: Params<"get", R>,
  options?: ReadOptions<Reply<"get", R>>,
) {
  return useQuery(reading(useApi(), route, params, options));
}

export const useDefined = <R extends Route<"get">>(route: R, params: Params<"get", R>) =>
  useGet(route, params, { changes: "with definitions" });

/** A call that changes something. Its error goes to a toast, unless the caller shows it. */
export function useAction<Input = void, Output = unknown>(
  act: (api: Api, input: Input) => Promise<Output>,
  { done, showsError = false }: { done?: (output: Output) => unknown; showsError?: boolean } = {},
) {
  const api = useApi();
  return useMutation({
    mutationFn: (input: Input) => act(api, input),
    onSuccess: (output) => void done?.(output),
    onError: (error) => void (showsError || toast(error.message, "bad")),
    onSettled: () => void refresh("with runs", "with definitions"),
  });
}
