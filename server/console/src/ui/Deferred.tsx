import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Loaded } from "./Page";

interface DeferredProps<Module> {
  name: string;
  load: () => Promise<Module>;
  children: (module: Module) => ReactNode;
}

/** Shows a part whose script is loaded apart. `Suspense` would hold its fallback for 300 ms, however fast that is. */
export function Deferred<Module>({ name, load, children }: DeferredProps<Module>) {
  const query = useQuery({ queryKey: ["script", name], queryFn: load, staleTime: Infinity, gcTime: Infinity });
  return <Loaded query={query}>{children}</Loaded>;
}
