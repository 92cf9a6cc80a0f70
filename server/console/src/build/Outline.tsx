import { ChevronRight, FileCode, type LucideIcon, Plus, Settings } from "lucide-react";
import { useState } from "react";
import { NavLink, useParams } from "react-router";
import type { Problem } from "../api/routes";
import { IconButton } from "../ui/Button";
import { capital } from "../ui/format";
import { useDraft } from "./draft/useDraft";
import { toneOf } from "./form/context";
import { NewEntryDialog } from "./NewEntryDialog";
import { type Section, SECTIONS } from "./sections";
import { startsWith } from "./yaml/data";

/** All that the project defines. On a narrow screen it folds away. */
export function Outline() {
  const { space } = useParams();
  const { project, problems } = useDraft();
  const [adding, setAdding] = useState<Section>();
  const [isOpen, setOpen] = useState(false);
  const link = (path: string, Icon: LucideIcon, title: string, problems: Problem[] = []) => (
    <NavLink key={path} to={`/${space}/build/${path}`} title={title} onClick={() => setOpen(false)}>
      <Icon />
      <span className="grow">{title}</span>
      {problems.length > 0 && <i className={`dot ${toneOf(problems)}`} role="img" aria-label="Has a problem" />}
    </NavLink>
  );
  return (
    <nav className={isOpen ? "outline open" : "outline"} aria-label="Project">
      <button className="outline-toggle" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <ChevronRight className="chevron" />
        Everything in the project
      </button>
      {SECTIONS.map((section) => (
        <div key={section.key}>
          <header>
            <h2>{capital(section.key)}</h2>
            <IconButton icon={Plus} label={`New ${section.one}`} onClick={() => setAdding(section)} />
          </header>
          {project.entries(section.key).map(({ name, slot }) => {
            const own = problems.filter(({ file, path }) => file === slot.file && startsWith(path, slot.path));
            return link(`${section.key}/${encodeURIComponent(name)}`, section.icon, name, own);
          })}
        </div>
      ))}
      <div>
        <header>
          <h2>Project</h2>
        </header>
        {link("settings", Settings, "Settings")}
        {project.files.map(({ path }) => link(`file/${encodeURIComponent(path)}`, FileCode, path))}
      </div>
      {adding && <NewEntryDialog section={adding} close={() => setAdding(undefined)} added={() => setOpen(false)} />}
    </nav>
  );
}
