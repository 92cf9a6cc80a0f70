import type { Api } from "../../api/client";
import type { Definition } from "../../api/routes";
import { filesOf, Project, withEndsOf } from "../draft/project";
import { merge } from "../yaml/merge";

const digestOf = (files: Definition[], path: string) => files.find((file) => file.path === path)?.digest;

function switched(disk: Definition[], workflow: string, isOn: boolean) {
  let edit: { path: string; text: string } | undefined;
  const project = new Project(filesOf(disk), (path, change) => {
    edit = { path, text: withEndsOf(disk.find((file) => file.path === path)?.text, change()) };
  });
  const schedule = project.find("workflows", workflow)?.field("schedule");
  if (schedule?.value) schedule.fieldBeside("cron", "enabled").set(String(isOn));
  return edit;
}

/** Publishes this one change to the project's files, and leaves the caller's draft as it was. */
export async function switchSchedule(api: Api, { name }: { name: string }, isOn: boolean) {
  const [{ items: disk }, draft] = await Promise.all([api.get("definitions", {}), api.get("draft", {})]);
  const edit = switched(disk, name, isOn);
  if (!edit) throw new Error("This schedule comes from `defaults`. Switch it there, under Build.");
  const base = digestOf(disk, edit.path);
  await api.send("post", "draft/publish", {}, { edits: [{ ...edit, base }] });
  if (draft.edits.length === 0) return;

  // Publishing clears the draft. It goes back with the same switch, on top of the new file.
  const now = digestOf((await api.get("definitions", {})).items, edit.path);
  const edits = draft.edits.map((own) => {
    if (own.path !== edit.path || own.base !== base) return own;
    const { text, hasConflict } = merge(disk.find(({ path }) => path === own.path)!.text, own.text, edit.text);
    return hasConflict ? own : { ...own, text, base: now };
  });
  await api.send("put", "draft", {}, { edits });
}
