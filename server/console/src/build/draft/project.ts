// The project's files as the draft has them, parsed.
import type { Document } from "yaml";
import { type Data, keysOf } from "../yaml/data";
import { dataOf, read, rewrite } from "../yaml/document";
import { Slot } from "../yaml/Slot";

export const MAIN_FILE = "eddy.yaml";

export interface ProjectFile {
  path: string;
  /** With Unix line ends. */
  text: string;
  /** Absent for a query, a mail's body or a script. */
  yaml?: { document: Document; data?: Data };
}

export const withUnixEnds = (text: string) => text.replaceAll("\r\n", "\n");
export const withEndsOf = (original: string | undefined, text: string) =>
  original?.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;

interface Written {
  path: string;
  text: string;
}

const parsed = new Map<string, ProjectFile>();

function open({ path, text: written }: Written): ProjectFile {
  const text = withUnixEnds(written);
  if (parsed.get(path)?.text !== text) {
    const document = /\.ya?ml$/.test(path) && read(text).document;
    parsed.set(path, { path, text, yaml: document ? { document, data: dataOf(document) } : undefined });
  }
  return parsed.get(path)!;
}

export function filesOf(disk: Written[], edits: Written[] = []) {
  return [...new Map([...disk, ...edits].map((file) => [file.path, file])).values()].map(open);
}

export class Project {
  constructor(
    readonly files: ProjectFile[],
    private readonly write: (path: string, change: () => string) => void,
  ) {}

  root(path = MAIN_FILE) {
    const { text = "", yaml } = this.files.find((file) => file.path === path) ?? {};
    return new Slot(path, [], yaml?.data, (edit) => this.write(path, () => rewrite(text, edit)));
  }

  /** What all the files define in a section. */
  entries(section: string) {
    return this.files.flatMap(({ path }) => {
      const all = this.root(path).field(section);
      return keysOf(all.value).map((name) => ({ name, slot: all.field(name) }));
    });
  }

  names(section: string) {
    return this.entries(section).map(({ name }) => name);
  }

  find(section: string, name: string) {
    return this.entries(section).find((entry) => entry.name === name)?.slot;
  }
}
