import { Bold, Heading, Italic, Link, List, Pilcrow, Table } from "lucide-react";
import { IconButton } from "../../ui/Button";
import type { Insert } from "./TextField";

const TOOLS = [
  [Pilcrow, "Paragraph", "<p>", "</p>\n"],
  [Heading, "Heading", "<h2>", "</h2>\n"],
  [Bold, "Bold", "<b>", "</b>"],
  [Italic, "Italic", "<i>", "</i>"],
  [Link, "Link", '<a href="https://">', "</a>"],
  [List, "List", "<ul>\n  <li>", "</li>\n</ul>\n"],
  [Table, "Table of the rows", "{{ rows | html_table }}\n", undefined],
] as const;

export function HtmlTools({ insert }: { insert: Insert }) {
  return (
    <div className="html-tools" role="group" aria-label="Formatting">
      {TOOLS.map(([icon, label, before, after]) => (
        <IconButton key={label} {...{ icon, label }} onClick={() => insert(before, after)} />
      ))}
    </div>
  );
}
