import { SearchX } from "lucide-react";
import { useState } from "react";
import { Dialog } from "../../ui/Dialog";
import { actionIcon } from "../../ui/icons";
import { Input } from "../../ui/Inputs";
import { Empty } from "../../ui/Page";
import { Prose } from "../../ui/Text";
import { labelOf } from "../form/hints";
import type { Shape } from "../form/shape";
import { useActions } from "./actions";

const GROUPS = {
  "Get data": ["read", "load", "sql", "http"],
  "Work on it": ["filter", "derive", "split", "validate", "compare"],
  "Send it on": ["export", "email", "save", "write", "move", "fire"],
  "Control the flow": ["for_each", "call", "transaction", "set", "wait", "stop", "fail"],
};
const REST = "Code and more";

const groupOf = (action: string) => Object.entries(GROUPS).find(([, members]) => members.includes(action))?.[0] ?? REST;
const firstSentence = (text = "") => text.split(/(?<=\.)\s/, 1)[0]!;

export function ActionDialog({ choose, close }: { choose: (action: string, shape: Shape) => void; close: () => void }) {
  const [search, setSearch] = useState("");
  const has = (text = "") => text.toLowerCase().includes(search.trim().toLowerCase());
  const all = [...useActions().actions];
  const byName = all.filter(([action]) => has(action) || has(labelOf(action)));
  const found = byName.length > 0 ? byName : all.filter(([, shape]) => has(shape.description));
  const groups = Map.groupBy(found, ([action]) => groupOf(action));
  return (
    <Dialog title="Add a step" close={close} isWide>
      <div className="dialog-body">
        <Input
          type="search"
          aria-label="Search the actions"
          placeholder="Search the actions"
          value={search}
          onChange={setSearch}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || !search || !found[0]) return;
            event.preventDefault();
            choose(...found[0]);
          }}
        />
        {[...Object.keys(GROUPS), REST]
          .filter((title) => groups.has(title))
          .map((title) => (
            <section key={title} className="actions-group">
              <h3>{title}</h3>
              {groups.get(title)?.map(([action, shape]) => {
                const Icon = actionIcon(action);
                return (
                  <button
                    key={action}
                    aria-label={labelOf(action)}
                    title={shape.description}
                    onClick={() => choose(action, shape)}
                  >
                    <span className="glyph">
                      <Icon />
                    </span>
                    <span className="grow">
                      <strong>{labelOf(action)}</strong>
                      <small>
                        <Prose text={firstSentence(shape.description)} />
                      </small>
                    </span>
                  </button>
                );
              })}
            </section>
          ))}
        {found.length === 0 && <Empty icon={SearchX} title="No action matches" />}
      </div>
    </Dialog>
  );
}
