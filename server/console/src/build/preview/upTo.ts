import { isSeq } from "yaml";
import type { Definition, Edit } from "../../api/routes";
import { filesOf, Project } from "../draft/project";
import type { Path } from "../yaml/data";
import { rewrite } from "../yaml/document";

/** The draft without the steps after this one, which may be half made and so keep it from compiling. */
export function upTo(step: Path, disk: Definition[], edits: Edit[]): Edit[] {
  const files = filesOf(disk, edits);
  const path = new Project(files, () => undefined).find("workflows", String(step[1]))?.file;
  const edit = edits.find((one) => one.path === path);
  const file = files.find((one) => one.path === path);
  if (!edit || !file) return edits;
  const text = rewrite(file.text, (document) => {
    step.forEach((key, depth) => {
      const list = document.getIn(step.slice(0, depth));
      if (typeof key === "number" && isSeq(list)) list.items.length = key + 1;
    });
  });
  return edits.map((one) => (one === edit ? { ...edit, text } : one));
}
