import { useId, useRef, useState } from "react";
import { isCollection, stringify } from "yaml";
import { useDraft } from "../draft/useDraft";
import type { Data } from "../yaml/data";
import { parse } from "../yaml/document";
import { useScope } from "./context";
import { FileButton } from "./FileButton";
import { type FieldProps, Leaf } from "./frames";
import { suggestionsFor } from "./hints";
import { HtmlTools } from "./HtmlTools";
import { Picker } from "./Picker";

const CODE = ["sql", "html", "shell", "javascript"];
const TEMPLATED = ["template", "sql", "expression", "html"];

export function textOf(data: Data = "") {
  if (typeof data === "string") return data;
  return stringify(data, {
    schema: "failsafe",
    collectionStyle: "flow",
    flowCollectionPadding: false,
    lineWidth: 0,
  }).trim();
}

/** Where any value will do, `[a, b]` and `{a: b}` are a list and a map. */
function collectionIn(text: string) {
  const document = /^(\[|\{(?![{%#]))/.test(text) && parse(text);
  return document && document.errors.length === 0 && isCollection(document.contents) ? document.contents : undefined;
}

/** Puts text around the selection, or in its place where there is no `after`. */
export type Insert = (before: string, after?: string) => void;

export function TextField(props: FieldProps) {
  const { slot, shape, name, label } = props;
  const format = shape.format ?? "";
  const input = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  const listId = useId();
  const scope = useScope();
  const { project } = useDraft();
  // While it has the focus it shows what was typed, and not what YAML has made of it.
  const [typed, setTyped] = useState<string>();
  const value = typed ?? textOf(slot.value);

  const store = (text: string) => {
    const takesAny = shape.kind === "text" && shape.takesAny && format !== "html";
    slot.set((takesAny && collectionIn(text)) || text || undefined);
  };
  const type = (text: string) => {
    setTyped(text);
    store(text);
  };
  const insert: Insert = (before, after) => {
    const element = input.current!;
    const [from, to] = [element.selectionStart ?? value.length, element.selectionEnd ?? value.length];
    const head = value.slice(0, from) + before + (after === undefined ? "" : value.slice(from, to));
    type(head + (after ?? "") + value.slice(to));
    requestAnimationFrame(() => {
      element.focus();
      element.setSelectionRange(head.length, head.length);
    });
  };

  const isCode = CODE.includes(format);
  const suggestions = isCode || TEMPLATED.includes(format) ? [] : suggestionsFor(name, project, scope);
  const isLine = suggestions.length > 0 || !(isCode || TEMPLATED.includes(format) || name === "description");
  const tools = (
    <>
      {props.tools}
      {name === "path" && slot.path.includes("read") && <FileButton choose={store} />}
      {TEMPLATED.includes(format) && <Picker {...{ label, format, insert }} />}
    </>
  );
  const shared = {
    ref: input,
    value,
    spellCheck: false,
    onChange: ({ target }: { target: { value: string } }) => type(target.value),
    onBlur: () => setTyped(undefined),
  };
  return (
    <Leaf {...props} tools={tools}>
      {(control) =>
        isLine ? (
          <>
            <input
              {...control}
              {...shared}
              autoComplete="off"
              list={suggestions.length > 0 ? listId : undefined}
              inputMode={shape.kind === "text" && shape.isNumber ? "decimal" : undefined}
            />
            <Suggestions id={listId} among={suggestions} />
          </>
        ) : (
          <>
            {format === "html" && <HtmlTools insert={insert} />}
            <textarea
              {...control}
              {...shared}
              rows={1}
              className={isCode ? `code ${format}` : undefined}
              onKeyDown={(event) =>
                event.key === "Enter" && !isCode && name !== "text" && !event.shiftKey && event.preventDefault()
              }
            />
          </>
        )
      }
    </Leaf>
  );
}

export function Suggestions({ id, among }: { id: string; among: string[] }) {
  return (
    <datalist id={id}>
      {among.map((suggestion) => (
        <option key={suggestion} value={suggestion} />
      ))}
    </datalist>
  );
}
