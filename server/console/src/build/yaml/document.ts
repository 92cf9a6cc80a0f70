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

/** Printing a document evens out its spacing, so the edit alone is carried over to the text as it was written. */
export function rewrite(text: string, edit: (document: Document) => void) {
  const document = parse(text);
  if (document.errors.length > 0) throw new Error("The file is not valid YAML. Correct it in the editor first.");
  const layout = layoutOf(text);
  const before = document.toString(layout);
  edit(document);
  const after = document.toString(layout);
  const merged = merge(before, after, text).text;
  const check = parse(merged);
  return check.errors.length === 0 && check.toString(layout) === after ? merged : after;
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
