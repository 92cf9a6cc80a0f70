import { structuredPatch } from "diff";
import { refresh } from "../../api/cache";
import { useAction } from "../../api/hooks";
import { FormDialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Page";
import { toast } from "../../ui/Toasts";
import { withUnixEnds } from "./project";
import { inTurn } from "./saving";
import { useDraft } from "./useDraft";

export function PublishDialog({ close }: { close: () => void }) {
  const { edits, disk, problems, isChecking, overtaken, forget } = useDraft();
  const errors = isChecking ? [] : problems.filter(({ severity }) => severity === "error");
  const publish = useAction(
    async (api) => {
      await inTurn(() => api.send("post", "draft/publish", {}, { edits }));
      await refresh("with definitions");
    },
    {
      showsError: true,
      done: () => {
        forget();
        close();
        toast("Published. New runs use it from now on.");
      },
    },
  );
  const isOvertaken = overtaken.length > 0 && !publish.isPending;
  return (
    <FormDialog
      title="Publish these changes?"
      verb="Publish"
      isWide
      close={close}
      submit={() => publish.mutate()}
      state={isOvertaken ? undefined : publish}
      disabled={isChecking || errors.length > 0 || isOvertaken}
    >
      {isOvertaken && (
        <Notice
          tone="bad"
          text={`\`${overtaken[0]?.edit.path}\` has changed on disk since this draft began. Nothing was written.`}
        />
      )}
      {errors.map(({ file, line, message }, at) => (
        <Notice key={at} tone="bad" text={`\`${file}:${line}\` ${message}`} />
      ))}
      {edits.map(({ path, text }) => (
        <Changes key={path} path={path} before={disk.find((file) => file.path === path)?.text ?? ""} after={text} />
      ))}
    </FormDialog>
  );
}

function Changes({ path, before, after }: { path: string; before: string; after: string }) {
  const { hunks } = structuredPatch(path, path, withUnixEnds(before), withUnixEnds(after), "", "", { context: 2 });
  return (
    <section className="changes" aria-label={`Changes to ${path}`} tabIndex={0}>
      <h3>{path}</h3>
      {hunks.map(({ oldStart, lines }) => (
        <pre key={oldStart}>
          {lines.map((line, at) => (
            <span key={at} className={{ "+": "good", "-": "bad" }[line.charAt(0)]}>
              {line}
            </span>
          ))}
        </pre>
      ))}
    </section>
  );
}
