import { Compass } from "lucide-react";
import { useEffect, useRef } from "react";
import { Link, Outlet, useLocation, useMatch, useParams } from "react-router";
import { refresh } from "../api/cache";
import { useGet } from "../api/hooks";
import { Empty, Notice } from "../ui/Page";
import { Boundary } from "./Boundary";
import { Sidebar } from "./Sidebar";

export function Shell() {
  const { space } = useParams();
  const { pathname } = useLocation();
  const isBuilding = !!useMatch("/:space/build/*");
  const spaces = useGet("/api/v1/spaces", {}, { changes: "with definitions", poll: () => 3000 }).data?.items;
  const current = spaces?.find(({ name }) => name === space);
  useRefreshOnChange(current?.definitions);

  const page = isBuilding ? `${space}/build` : pathname;
  useEffect(() => void scrollTo(0, 0), [page]);

  if (spaces && !current) {
    return (
      <main>
        <title>Not found · Eddy</title>
        <Empty icon={Compass} title={`There is no space called ${space}`}>
          <Link to="/">Go to the overview</Link>
        </Empty>
      </main>
    );
  }
  const problem = current?.problems[0];
  return (
    <div className={isBuilding ? "shell building" : "shell"}>
      <a className="skip" href="#content">
        Skip to the content
      </a>
      <Sidebar spaces={spaces?.map(({ name }) => name) ?? []} />
      <main id="content" tabIndex={-1}>
        {problem && !isBuilding && (
          <div className="banner">
            <Notice
              tone="warn"
              text={`The project's files have a problem, so the last good definitions keep running. \`${problem.file}:${problem.line}\` ${problem.message}`}
            />
          </div>
        )}
        <Boundary key={page}>
          <Outlet />
        </Boundary>
      </main>
    </div>
  );
}

function useRefreshOnChange(definitions?: string) {
  const seen = useRef(definitions);
  useEffect(() => {
    if (seen.current && seen.current !== definitions) void refresh("with definitions", "with runs");
    seen.current = definitions;
  }, [definitions]);
}
