import { useEffect, useState } from "preact/hooks";
import type { Status } from "../views/types.ts";
import { LiveContext, useApi, type Live } from "./lib/live.ts";
import { linkTo, useRoute, type Route } from "./lib/router.ts";
import { IncidentsPage } from "./pages/incidents.tsx";
import { OverviewPage } from "./pages/overview.tsx";
import { PipelinePage } from "./pages/pipeline.tsx";
import { ReviewPage } from "./pages/review.tsx";
import { RunPage } from "./pages/run.tsx";
import { RunsPage } from "./pages/runs.tsx";
import { ToolPage, ToolsPage } from "./pages/tools.tsx";
import { WelcomePage } from "./pages/welcome.tsx";
import { Dialog } from "./parts/actions.tsx";
import { TokenForm } from "./parts/forms.tsx";
import { Heading, Time } from "./parts/layout.tsx";

const TOAST_MS = 6000;
const NAVIGATION = {
  "": "Overview",
  incidents: "Incidents",
  runs: "Runs",
  review: "Review",
  tools: "Tools",
  pipeline: "Pipeline",
};

function Page({ route, status }: { route: Route; status: Status }) {
  const { page, ids } = route;
  if (page === "incidents") return <IncidentsPage route={route} />;
  if (page === "review") return <ReviewPage route={route} />;
  if (page === "pipeline") return <PipelinePage route={route} />;
  if (page === "tools") return ids.length > 1 ? <ToolPage route={route} /> : <ToolsPage route={route} />;
  if (page === "runs" && ids[0]) return <RunPage key={ids[0]} route={route} />;
  if (status.traces + status.openIncidents + status.halts === 0) return <WelcomePage />;
  return page === "runs" ? <RunsPage route={route} /> : <OverviewPage route={route} />;
}

function TopBar({ route, status }: { route: Route; status: Status | undefined }) {
  const alerts: Record<string, number | undefined> = { incidents: status?.openIncidents, review: status?.halts };
  return (
    <header class="top">
      <button id="skip" type="button" onClick={() => document.querySelector("h1")?.focus()}>
        Skip to the content
      </button>
      <div>
        <span class="brand">
          <img src="icon.svg" alt="" width="22" height="22" />
          spanward
        </span>
        <nav>
          {Object.entries(NAVIGATION).map(([page, name]) => (
            <a href={linkTo(page)} aria-current={page === route.page && "page"}>
              {name}
              {!!alerts[page] && <span class="alerts">{alerts[page]}</span>}
            </a>
          ))}
        </nav>
      </div>
    </header>
  );
}

export function App() {
  const route = useRoute();
  const [refreshes, setRefreshes] = useState(0);
  // Each poll draws the page again, which keeps its times current.
  const { data: status, heardMs, error } = useApi<Status>("status", refreshes, true);
  const [toast, setToast] = useState({ message: "" });
  const [waitsForToken, setWaitsForToken] = useState<{ retry(): void }>();
  useEffect(() => {
    const timer = setTimeout(() => toast.message && setToast({ message: "" }), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);

  const refresh = (): void => setRefreshes((count) => count + 1);
  const isLocked = error?.status === 401;
  const live: Live | undefined = status && {
    status,
    version: `${status.revision} ${refreshes}`,
    refresh,
    announce: (message) => setToast({ message }),
    askForToken: (retry) => setWaitsForToken({ retry }),
  };
  return (
    <>
      <TopBar route={route} status={status} />
      <main>
        {isLocked && (
          <div class="welcome">
            <Heading title="Token needed" />
            <TokenForm onGiven={refresh} />
          </div>
        )}
        {error && !isLocked && (
          <p class="banner bad away" role="alert">
            <span>
              <strong>{error.message}</strong> {heardMs && <>What you see was last checked {<Time at={heardMs} />}. </>}
              This page keeps trying.
            </span>
          </p>
        )}
        {live && !isLocked && (
          <LiveContext.Provider value={live}>
            <Page route={route} status={live.status} />
          </LiveContext.Provider>
        )}
      </main>
      {waitsForToken && (
        <Dialog title="This needs the token" onClose={() => setWaitsForToken(undefined)}>
          <TokenForm
            onGiven={() => {
              setWaitsForToken(undefined);
              waitsForToken.retry();
            }}
          />
        </Dialog>
      )}
      <div id="toast" role="status">
        {toast.message && <p>{toast.message}</p>}
      </div>
    </>
  );
}
