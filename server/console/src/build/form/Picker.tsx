import { Braces } from "lucide-react";
import { Fragment } from "react";
import { Menu } from "../../ui/Menu";
import { useScope } from "./context";
import type { Insert } from "./TextField";

const isPlain = (name: string) => /^[A-Za-z_]\w*$/.test(name);
const RESERVED =
  /^(all|and|as|by|case|desc|end|from|group|in|is|join|like|limit|not|null|on|or|order|select|table|to|user|where)$/i;

/** `row.city`, or `row['Unit price']`. */
export const member = (owner: string, name: string) =>
  isPlain(name) ? `${owner}.${name}` : `${owner}['${name.replace(/['\\]/g, "\\$&")}']`;

const identifier = (name: string) => (isPlain(name) && !RESERVED.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

/** Inserts a parameter, a loop's value or a column, written as the field's language wants it. */
export function Picker({ label, format, insert }: { label: string; format: string; insert: Insert }) {
  const { names, columns, isPerRow } = useScope();
  const written = (name: string) => (format === "expression" ? name : `{{ ${name} }}`);
  const column = (name: string) =>
    format === "sql" ? identifier(name) : written(member(isPerRow ? "row" : "rows[0]", name));
  const named = Object.entries(names).map(([title, all]) => ({
    title,
    entries: all.map((name) => [name, written(name)]),
  }));
  const ofColumns = {
    title: format === "sql" || isPerRow ? "Columns" : "Columns of the first row",
    entries: columns.map((name) => [name, column(name)]),
  };
  const groups = (format === "sql" ? [ofColumns, ...named] : [...named, ofColumns]).filter(
    ({ entries }) => entries.length > 0,
  );
  if (groups.length === 0) return null;
  return (
    <Menu icon={Braces} label={`Insert into ${label}`}>
      {groups.map(({ title, entries }) => (
        <Fragment key={title}>
          <small>{title}</small>
          {entries.map(([name, text]) => (
            <button key={name} className="code" onClick={() => insert(text!)}>
              {name}
            </button>
          ))}
        </Fragment>
      ))}
    </Menu>
  );
}
