import { Play, Settings, Trash2 } from "lucide-react";
import { useDefined } from "../api/hooks";
import { ConfirmButton } from "../ui/Dialog";
import { SpaceLink, useGo } from "../ui/links";
import { ConnectionTest } from "./ConnectionTest";
import type { Project } from "./draft/project";
import { useDraft } from "./draft/useDraft";
import { ScopeContext, useShapes } from "./form/context";
import { Field } from "./form/Field";
import { Fields } from "./form/Fields";
import { OwnProblems } from "./form/frames";
import { RenameButton } from "./form/NameDialog";
import { member } from "./form/Picker";
import { type ObjectShape, without } from "./form/shape";
import { type Section, SECTIONS } from "./sections";
import { WorkflowForm } from "./WorkflowForm";
import { asMap, asString, keysOf } from "./yaml/data";
import type { Slot } from "./yaml/Slot";

function namesFor(section: string, slot: Slot, project: Project) {
  const { params, on } = asMap(slot.value);
  const event = project.find("events", asString(on))?.value;
  return {
    "Loop values": [],
    Parameters: keysOf(params).map((name) => member("params", name)),
    "The event": keysOf(asMap(event).fields).map((name) => member("event", name)),
    Variables: project.names("vars").map((name) => member("vars", name)),
    "The run": section === "workflows" ? ["run.date", "run.number", "run.workflow", "rows | length"] : [],
  };
}

export function EntryForm({ section, name, slot }: { section: Section; name: string; slot: Slot }) {
  const { project } = useDraft();
  const shapes = useShapes();
  const go = useGo();
  const shape = shapes.entryOf(section.key);
  const kept = slot.orElse({});
  const rename = (to: string) => {
    slot.rename(to);
    go(`build/${section.key}/${to}`);
  };
  const remove = () => {
    slot.clear();
    go("build/settings");
  };
  return (
    <ScopeContext value={{ names: namesFor(section.key, slot, project), columns: [], tables: [] }}>
      <header className="entry-head">
        <span className={`glyph ${section.one}`}>
          <section.icon />
        </span>
        <h2>{name}</h2>
        <RenameButton
          {...{ name, rename }}
          taken={project.names(section.key)}
          isStrict
          hint="Whatever uses the old name shows up as a problem. History and stored data stay under the old name."
        />
        <span className="grow" />
        <div className="row">
          {section.key === "workflows" && <WorkflowLink name={name} />}
          <ConfirmButton
            icon={Trash2}
            look="quiet"
            verb="Delete"
            warning={`The ${section.one} ${name} is taken out of the draft.`}
            act={remove}
          />
        </div>
      </header>
      {section.key === "workflows" ? (
        <WorkflowForm name={name} slot={kept} shape={shape as ObjectShape} />
      ) : (
        <div className="fields">
          {shape.kind === "object" ? (
            <Fields slot={kept} shape={shape} />
          ) : (
            <Field slot={kept} {...{ shape, name }} label={name} />
          )}
          <OwnProblems slot={slot} />
          {section.key === "connections" && <ConnectionTest name={name} isMail={"smtp" in asMap(slot.value)} />}
        </div>
      )}
    </ScopeContext>
  );
}

function WorkflowLink({ name }: { name: string }) {
  const isPublished = useDefined("workflows", {}).data?.items.some((workflow) => workflow.name === name);
  if (!isPublished) return null;
  return (
    <SpaceLink to={`workflows/${name}`} className="button">
      <Play />
      Go to runs
    </SpaceLink>
  );
}

export function SettingsForm() {
  const { project } = useDraft();
  const shapes = useShapes();
  const elsewhere = SECTIONS.map(({ key }) => key);
  return (
    <>
      <header className="entry-head">
        <span className="glyph">
          <Settings />
        </span>
        <h2>Settings</h2>
      </header>
      <Fields slot={project.root()} shape={without(shapes.of(shapes.root) as ObjectShape, elsewhere)} />
    </>
  );
}
