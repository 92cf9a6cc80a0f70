import { Send } from "lucide-react";
import { useAction } from "../api/hooks";
import type { Edit } from "../api/routes";
import { Button } from "../ui/Button";
import { ErrorNotice, Notice } from "../ui/Page";
import { useDraft } from "./draft/useDraft";

/** Tries the account as the draft has it. The outcome goes away with the next edit. */
export function ConnectionTest({ name, isMail }: { name: string; isMail: boolean }) {
  const { edits } = useDraft();
  const test = useAction(
    (api, tried: Edit[]) => api.send("post", "draft/connections/{name}/test", { name }, { edits: tried }),
    {
      showsError: true,
    },
  );
  const isCurrent = test.variables === edits;
  return (
    <>
      <div>
        <Button icon={Send} isBusy={test.isPending} onClick={() => test.mutate(edits)}>
          {isMail ? "Test sending" : "Test the connection"}
        </Button>
      </div>
      {isCurrent && test.data && <Notice tone="good" text={test.data.message} />}
      {isCurrent && <ErrorNotice error={test.error} />}
    </>
  );
}
