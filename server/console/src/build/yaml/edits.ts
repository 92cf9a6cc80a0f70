// Changes to a YAML document that keep its comments.
import { type Document, isAlias, isCollection, isMap, isNode, isScalar, isSeq } from "yaml";
import { type Node, Scalar, YAMLMap, YAMLSeq } from "yaml";
import type { Data, Path } from "./data";

const NOT_TEXT_UNLESS_QUOTED = /^(true|false|null|~|[-+.]?\d[\d_.e+-]*)$/i;

function nodeAt(document: Document, path: Path) {
  const node = path.length > 0 ? document.getIn(path, true) : document.contents;
  return isNode(node) ? node : undefined;
}

/** Quotes that YAML forced on a half-typed value go again. Those of a template, or of `"007"`, stay. */
function keepsQuotes({ type, value: old }: Scalar, value: string) {
  const staysText = NOT_TEXT_UNLESS_QUOTED.test(String(old)) && NOT_TEXT_UNLESS_QUOTED.test(value);
  return !!type?.startsWith("QUOTE") && (staysText || value.includes("{{"));
}

function nodeFor(value: Data | Node, old?: Node): Node {
  if (isNode(value)) return value;
  if (typeof value === "string") {
    const scalar = new Scalar(value);
    if (value.includes("\n")) scalar.type = "BLOCK_LITERAL";
    else if (value === "") scalar.type = "QUOTE_DOUBLE";
    else if (isScalar(old) && keepsQuotes(old, value)) scalar.type = old.type;
    return scalar;
  }
  const collection = Array.isArray(value) ? new YAMLSeq() : new YAMLMap();
  for (const [key, item] of Object.entries(value)) {
    if (item !== undefined) collection.set(isSeq(collection) ? Number(key) : new Scalar(key), nodeFor(item));
  }
  collection.flow =
    collection.items.length === 0 || (Array.isArray(value) && value.every((item) => typeof item === "string"));
  return collection;
}

/** The collection at a path, made if need be. An empty one turns to block style, as it is about to be filled. */
function collectionAt(document: Document, path: Path, isList: boolean) {
  const old = nodeAt(document, path);
  if (isAlias(old)) throw new Error("This value is shared through a YAML alias. Change it in the editor.");
  if (!(isList ? isSeq(old) : isMap(old))) put(document, path, isList ? [] : {});
  const collection = nodeAt(document, path) as YAMLMap | YAMLSeq;
  if (collection.items.length === 0) collection.flow = false;
  return collection;
}

export function put(document: Document, path: Path, value: Data | Node) {
  const old = nodeAt(document, path);
  const node = nodeFor(value, old);
  if (old) {
    const { comment, commentBefore, spaceBefore, anchor } = old;
    Object.assign(node, { comment, commentBefore, spaceBefore, anchor });
  }
  const key = path.at(-1);
  if (key === undefined) document.contents = node;
  else collectionAt(document, path.slice(0, -1), typeof key === "number").set(key, node);
}

export function remove(document: Document, path: Path) {
  if (typeof path.at(-1) === "number") listAt(document, path.slice(0, -1));
  if (document.hasIn(path)) document.deleteIn(path);
}

/** Turns a short form into a map, with the scalar and its comment under the main field. */
export function expand(document: Document, path: Path, main: string) {
  const scalar = nodeAt(document, path);
  if (!isScalar(scalar) || scalar.value === "") return;
  const map = new YAMLMap();
  map.set(main, scalar);
  document.setIn(path, map);
}

export function rename(document: Document, path: Path, name: string) {
  const parent = nodeAt(document, path.slice(0, -1));
  const key = isMap(parent) && parent.items.find((pair) => isScalar(pair.key) && pair.key.value === path.at(-1))?.key;
  if (isScalar(key)) key.value = name;
}

/** The parser gives the comment above a list's first item to the list; it has to travel with the item. */
function listAt(document: Document, path: Path) {
  const old = nodeAt(document, path);
  const list = collectionAt(document, path, true) as YAMLSeq;
  if (old && old !== list && !(isScalar(old) && old.value === "")) {
    list.add(Object.assign(old, { comment: null }));
    list.flow = isScalar(old);
  }
  const [first] = list.items;
  if (isCollection(first) && list.commentBefore && !first.commentBefore) {
    [first.commentBefore, list.commentBefore] = [list.commentBefore, null];
  }
  return list;
}

export function insert(document: Document, path: Path, at: number, value: Data) {
  listAt(document, path).items.splice(at, 0, nodeFor(value));
}

export function move(document: Document, path: Path, from: number, to: number) {
  const { items } = listAt(document, path);
  items.splice(to, 0, ...items.splice(from, 1));
}
