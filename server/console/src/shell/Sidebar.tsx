import {
  Activity,
  Folder,
  KeyRound,
  Layers,
  LayoutDashboard,
  Link2,
  LogOut,
  type LucideIcon,
  Menu,
  Network,
  PencilRuler,
  Workflow,
  Zap,
} from "lucide-react";
import { useState } from "react";
import { NavLink, useNavigate, useParams } from "react-router";
import { useAction } from "../api/hooks";
import { useLive } from "../api/live";
import { signOut, useCan, useSession } from "../api/session";
import { IconButton } from "../ui/Button";
import { Select } from "../ui/Inputs";
import logo from "./logo.svg";
import { ThemeButton } from "./ThemeButton";

export function Sidebar({ spaces }: { spaces: string[] }) {
  const { space = "" } = useParams();
  const navigate = useNavigate();
  const session = useSession().data;
  const [isOperator, isAdmin] = [useCan("operator"), useCan("admin")];
  const [isOpen, setOpen] = useState(false);
  const leave = useAction(signOut);

  const entry = (title: string, Icon: LucideIcon, path = `/${title.toLowerCase()}`) => (
    <NavLink to={`/${space}${path}`} end={!path} title={title} onClick={() => setOpen(false)}>
      <Icon />
      <span>{title}</span>
    </NavLink>
  );
  return (
    <header className={isOpen ? "sidebar open" : "sidebar"}>
      <div className="brand">
        <img src={logo} alt="" />
        <div className="grow">
          <strong>Eddy</strong>
          {spaces.length > 1 ? (
            <Select aria-label="Space" value={space} options={spaces} onChange={(to) => void navigate(`/${to}`)} />
          ) : (
            <span className="muted">{space}</span>
          )}
        </div>
        <IconButton icon={Menu} label="Menu" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} />
      </div>
      <nav aria-label="Main">
        {entry("Overview", LayoutDashboard, "")}
        {entry("Workflows", Workflow)}
        {entry("Map", Network)}
        <hr />
        {entry("Runs", Activity)}
        {entry("Chains", Link2)}
        {entry("Events", Zap)}
        <hr />
        {entry("Snapshots", Layers)}
        {isOperator && entry("Files", Folder)}
        {isAdmin && <hr />}
        {isAdmin && entry("Build", PencilRuler)}
        {isAdmin && entry("Access", KeyRound)}
      </nav>
      <div className="sidebar-foot">
        <LiveButton />
        <div className="account">
          <div className="grow">
            <strong>{session?.name}</strong>
            <span className="muted">{session?.role}</span>
          </div>
          <ThemeButton />
          <IconButton icon={LogOut} label="Sign out" onClick={() => leave.mutate()} />
        </div>
      </div>
    </header>
  );
}

function LiveButton() {
  const [isOn, setOn] = useState(true);
  const isConnected = useLive(isOn);
  const [tone, text] = !isOn ? ["plain", "Updates paused"] : isConnected ? ["good", "Live"] : ["bad", "Reconnecting…"];
  return (
    <button className="live" title={isOn ? "Pause updates" : "Resume updates"} onClick={() => setOn(!isOn)}>
      <i className={`dot ${tone}`} />
      <span>{text}</span>
    </button>
  );
}
