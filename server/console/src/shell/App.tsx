import { Compass, Lock } from "lucide-react";

import { Navigate, Outlet, Route, Routes } from "react-router";
import { useGet } from "../api/hooks";
import { useCan, useSession } from "../api/session";
import { AccessPage } from "../pages/access/AccessPage";
import { ChainPage } from "../pages/chains/ChainPage";
import { ChainsPage } from "../pages/chains/ChainsPage";
import { EventPage } from "../pages/events/EventPage";
import { EventsPage } from "../pages/events/EventsPage";
import { FilesPage } from "../pages/files/FilesPage";
import { MapPage } from "../pages/map/MapPage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { RunPage } from "../pages/runs/RunPage";
import { RunsPage } from "../pages/runs/RunsPage";
import { SnapshotPage } from "../pages/snapshots/SnapshotPage";
import { SnapshotsPage } from "../pages/snapshots/SnapshotsPage";
import { WorkflowPage } from "../pages/workflows/WorkflowPage";
import { WorkflowsPage } from "../pages/workflows/WorkflowsPage";
import { Deferred } from "../ui/Deferred";
import { Empty, Loaded, Page } from "../ui/Page";
import { Toasts } from "../ui/Toasts";
import { Shell } from "./Shell";
import { SignIn } from "./SignIn";

const loadBuilder = () => import("../build/BuildPage");
// Where it is the first page, it need not wait for the session.
if (location.pathname.split("/")[2] === "build") void loadBuilder();

const builder = (
  <Deferred name="builder" load={loadBuilder}>
    {({ BuildPage }) => <BuildPage />}
  </Deferred>
);

export function App() {
  return (
    <>
      <Loaded query={useSession()}>{(session) => (session ? <Pages /> : <SignIn />)}</Loaded>
      <Toasts />
    </>
  );
}

function Pages() {
  return (
    <Routes>
      <Route index element={<FirstSpace />} />
      <Route path=":space" element={<Shell />}>
        <Route index element={<OverviewPage />} />
        <Route path="workflows" element={<WorkflowsPage />} />
        <Route path="workflows/:name" element={<WorkflowPage />} />
        <Route path="runs" element={<RunsPage />} />
        <Route path="runs/:id" element={<RunPage />} />
        <Route path="chains" element={<ChainsPage />} />
        <Route path="chains/:id" element={<ChainPage />} />
        <Route path="events" element={<EventsPage />} />
        <Route path="events/:id" element={<EventPage />} />
        <Route path="snapshots" element={<SnapshotsPage />} />
        <Route path="snapshots/:name" element={<SnapshotPage />} />
        <Route path="map" element={<MapPage />} />
        <Route element={<Only role="operator" />}>
          <Route path="files" element={<FilesPage />} />
        </Route>
        <Route element={<Only role="admin" />}>
          <Route path="build/:section?/:name?" element={builder} />
          <Route path="access" element={<AccessPage />} />
        </Route>
        <Route path="*" element={<NotFound />} />
      </Route>
    </Routes>
  );
}

function FirstSpace() {
  const spaces = useGet("/api/v1/spaces", {});
  return <Loaded query={spaces}>{({ items }) => items[0] && <Navigate to={`/${items[0].name}`} replace />}</Loaded>;
}

function Only({ role }: { role: "operator" | "admin" }) {
  if (useCan(role)) return <Outlet />;
  return (
    <Page title="Not allowed">
      <Empty icon={Lock} title={`This page takes the ${role} role`}>
        An admin can give it to you.
      </Empty>
    </Page>
  );
}

function NotFound() {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no page at this address" />
    </Page>
  );
}
