// Reads YAML, and writes it back with only the edited lines changed.
import { type Document, isCollection, isMap, isNode, isScalar, isSeq, parseDocument } from "yaml";
import type { Data, Path } from "./data";
import { merge } from "./merge";

export const parse = (text: string): Document => parseDocument(text, { schema: "failsafe", logLevel: "error" });

export function dataOf(document: Document) {
  try {
    return (document.toJS() as Data | null) ?? undefined;
  } catch {
    // An alias without its anchor; the compiler reports it.
    return undefined;
  }
}

function layoutOf(text: string) {
  return {
    lineWidth: 0,
    indent: /^\w.*:.*\n( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2,
    indentSeq: !/^( *)\w.*:\n\1- /m.test(text),
  };
}

let latest: { text: string; document: Document; printed?: string } | undefined;

/** Parses a text that must not be changed. Each key press asks for the same one three times. */
export function read(text: string) {
  if (latest?.text !== text) latest = { text, document: parse(text) };
  return latest;
}

/** Printing a document evens out its spacing, so the edit alone is carried over to the text as it was written. */
export function rewrite(text: string, edit: (document: Document) => void) {
  const layout = layoutOf(text);
  const print = (of: string) => (read(of).printed ??= read(of).document.toString(layout));
  const isValid = (of: string) => read(of).document.errors.length === 0;
  if (!isValid(text)) throw new Error("The file is not valid YAML. Correct it in the editor first.");
  const [before, document] = [print(text), read(text).document.clone()];
  edit(document);
  const after = document.toString(layout);
  const merged = merge(before, after, text).text;
  const isFaithful = isValid(merged) && (print(merged) === after || print(merged) === print(after));
  return isFaithful ? merged : after;
}

function childrenOf(node: unknown) {
  if (isSeq(node)) return node.items.map((value, key) => ({ key, first: value, value }));
  if (!isMap(node)) return [];
  return node.items.map(({ key, value }) => ({ key: String(isScalar(key) ? key.value : key), first: key, value }));
}

function spanOf({ first, value }: { first: unknown; value: unknown }) {
  const from = (isNode(first) && first.range?.[0]) || 0;
  return { from, to: (isNode(value) && value.range?.[1]) || from };
}

/** Where the entry at a path is written, key included. */
export function rangeAt(document: Document, path: Path) {
  const parent = path.length > 1 ? document.getIn(path.slice(0, -1), true) : document.contents;
  const entry = isCollection(parent) && childrenOf(parent).find(({ key }) => key === path.at(-1));
  return entry ? spanOf(entry) : undefined;
}

/** The path of the innermost entry at an offset. */
export function pathAt(node: unknown, offset: number): Path {
  const entry = childrenOf(node).findLast((child) => spanOf(child).from <= offset && offset <= spanOf(child).to);
  return entry ? [entry.key, ...pathAt(entry.value, offset)] : [];
}
