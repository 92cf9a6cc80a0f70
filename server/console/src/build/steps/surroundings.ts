import { asList, asMap, asString, type Data, type DataMap, type Path } from "../yaml/data";

/** The steps that come before the one at a path, nearest last, and the loops around it. */
export function surroundings(workflow: Data | undefined, path: Path) {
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

type Find = (section: string, name: string) => Data | undefined;

/** Whether a step, or one that it holds or calls, asks a database or a web service. */
export function asksOutside(step: Data, find: Find, seen = new Set<Data | undefined>()): boolean {
  const { http, transaction, sql, for_each, call } = asMap(step);
  if ((http ?? transaction ?? asMap(sql).connection) !== undefined) return true;
  const callee = asString(asMap(call).workflow ?? call);
  const types = Object.keys(asMap(step)).map((key) => find("step_types", key));
  return [for_each, callee ? find("workflows", callee) : undefined, ...types].some((holder) => {
    if (seen.has(holder)) return false;
    seen.add(holder);
    const { steps, tasks } = asMap(holder);
    return tasks !== undefined || asList(steps).some((inner) => asksOutside(inner, find, seen));
  });
}
