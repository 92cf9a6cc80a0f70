// A three-way merge by lines.
import { diffArrays } from "diff";

/** The base's lines from `start` up to `end` become `lines`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

function hunks(base: string[], changed: string[]) {
  const found: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of diffArrays(base, changed)) {
    if ((added || removed) && found.at(-1)?.end !== at) found.push({ start: at, end: at, lines: [] });
    if (!added) at += value.length;
    if (added) found.at(-1)!.lines.push(...value);
    if (removed) found.at(-1)!.end = at;
  }
  return found.flatMap(({ start, end, lines }) =>
    lines.length === end - start
      ? lines.map((line, offset) => ({ start: start + offset, end: start + offset + 1, lines: [line] }))
      : { start, end, lines },
  );
}

/** Where both have changed the same lines, `ours` wins. */
export function merge(base: string, ours: string, theirs: string) {
  const lines = base.split("\n");
  const [own, other] = [hunks(lines, ours.split("\n")), hunks(lines, theirs.split("\n"))];
  const clear = other.filter((a) => !own.some((b) => a.start < b.end && b.start < a.end));
  for (const hunk of [...own, ...clear].sort((a, b) => b.start - a.start || b.end - a.end)) {
    lines.splice(hunk.start, hunk.end - hunk.start, ...hunk.lines);
  }
  return { text: lines.join("\n"), hasConflict: clear.length < other.length };
}
