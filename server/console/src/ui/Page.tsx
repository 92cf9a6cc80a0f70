// The frames that pages are made of.
import type { UseQueryResult } from "@tanstack/react-query";
import { ChevronRight, CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useParams } from "react-router";
import type { Tone } from "./Status";
import { Prose } from "./Text";

interface PageProps {
  title: string;
  /** The list that this page belongs to: its title, and its path in the space. */
  parent?: [string, string];
  badge?: ReactNode;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badge, lead, actions, children }: PageProps) {
  const { space } = useParams();
  return (
    <div className="page">
      <title>{`${title} · ${space} · Eddy`}</title>
      <header className="page-head">
        <div className="grow">
          {parent && (
            <div className="crumb">
              <Link to={`/${space}/${parent[1]}`}>{parent[0]}</Link>
              <ChevronRight />
            </div>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {lead && <p className="muted">{lead}</p>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Card({ title, actions, children }: { title?: string; actions?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={title}>
      {(title || actions) && (
        <header>
          {title && <h2 className="grow">{title}</h2>}
          {actions}
        </header>
      )}
      {children}
    </section>
  );
}

export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <div className="muted">{children}</div>}
    </div>
  );
}

const NOTICE_ICONS = { good: CircleCheck, bad: CircleAlert, warn: TriangleAlert, busy: Info, plain: Info };

export function Notice({ tone, text, children }: { tone: Tone; text: string; children?: ReactNode }) {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <p className="grow">
        <Prose text={text} />
      </p>
      {children}
    </div>
  );
}

export function ErrorNotice({ error }: { error: Error | null }) {
  return error && <Notice tone="bad" text={error.message} />;
}

export function Facts({ of }: { of: Record<string, ReactNode> }) {
  const given = Object.entries(of).filter(([, value]) => value != null && value !== false);
  return (
    <dl className="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Skeleton() {
  return (
    <div className="skeleton" role="status" aria-label="Loading" aria-busy>
      <span />
      <span />
      <span />
    </div>
  );
}

export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  if (!query.error) return <Skeleton />;
  return (
    <div className="padded">
      <ErrorNotice error={query.error} />
    </div>
  );
}
