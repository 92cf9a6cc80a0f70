import { asList, asMap, type Data, type DataMap, type Path } from "../yaml/data";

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

/** Whether a step, or one inside it, asks a database or a web service. */
export function asksOutside(step: Data): boolean {
  const { http, transaction, sql, for_each } = asMap(step);
  return (
    (http ?? transaction ?? asMap(sql).connection) !== undefined || asList(asMap(for_each).steps).some(asksOutside)
  );
}
