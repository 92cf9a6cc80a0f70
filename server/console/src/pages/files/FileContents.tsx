// The start of a text file: a grid for CSV and TSV, and plain text for the rest.
import { useQuery } from "@tanstack/react-query";
import { Grid } from "../../ui/Grid";
import { Loaded } from "../../ui/Page";

const MOST_CHARACTERS = 200_000;
const MOST_ROWS = 200;

export const isText = (path: string) => /\.(csv|tsv|txt|json|jsonl|xml|html|eml|sql|md|log)$/i.test(path);

async function readStart(url: string) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(((await response.json()) as { detail: string }).detail);
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (text.length < MOST_CHARACTERS) {
    const { done, value } = await reader.read();
    if (done) return { text, isWhole: true };
    text += value;
  }
  await reader.cancel();
  return { text: text.slice(0, MOST_CHARACTERS), isWhole: false };
}

function parseTable(text: string) {
  const header = text.split("\n", 1)[0] ?? "";
  const [delimiter] = [",", ";", "\t"].sort((a, b) => header.split(b).length - header.split(a).length);
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r?\\n|$)`, "gy");
  const rows: (string | null)[][] = [[]];
  for (const [, quoted, plain, end] of text.replace(/\r?\n$/, "").matchAll(cell)) {
    rows.at(-1)!.push(quoted?.replaceAll('""', '"') ?? (plain || null));
    if (!end) break;
    if (end !== delimiter) rows.push([]);
  }
  return rows;
}

async function readFile(path: string, url: string) {
  const { text, isWhole } = await readStart(url);
  if (!/\.[ct]sv$/i.test(path)) return { text, isWhole };
  const [header = [], ...rows] = parseTable(text);
  const shown = (isWhole ? rows : rows.slice(0, -1)).slice(0, MOST_ROWS);
  const table = { columns: header.map((name) => ({ name: name ?? "" })), rows: shown };
  return { text, table, isWhole: isWhole && rows.length <= MOST_ROWS };
}

export function FileContents({ path, url }: { path: string; url: string }) {
  const file = useQuery({ queryKey: ["file", url], queryFn: () => readFile(path, url), gcTime: 0 });
  return (
    <Loaded query={file}>
      {({ text, table, isWhole }) => (
        <>
          {table ? (
            <Grid label={path} {...table} />
          ) : (
            <pre className="dialog-body" tabIndex={0}>
              {text}
            </pre>
          )}
          {!isWhole && <footer className="muted">This is the start of the file. Download it to see the rest.</footer>}
        </>
      )}
    </Loaded>
  );
}
