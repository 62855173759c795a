import type { ComponentChildren as Children } from "preact";
import type { Overview } from "../../views/types.ts";
import { linkTo, type Parameters, type Route } from "../lib/router.ts";
import { Heading, Loaded, Switcher } from "./layout.tsx";

const RANGES = { "1h": "1 hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days", all: "All" };

/** These are counted in every trace, and not only in agents' runs. */
const OF_ANY_TRACE = ["finding", "secret", "genai"];

/** A link to the runs of the overview's range that also match the filters. */
export function runsIn({ fromMs, toMs }: Overview, filters: Parameters = {}): string {
  const show = OF_ANY_TRACE.some((name) => name in filters) ? "all" : undefined;
  return linkTo("runs", { ...filters, show, from: fromMs, to: toMs });
}

interface Props {
  route: Route;
  title: string;
  lead: string;
  children: (overview: Overview) => Children;
}

/** A page about one range of time. Unless one is chosen, it is the shortest from 24 hours up that has a run. */
export function RangePage({ route, title, lead, children }: Props) {
  const query = new URLSearchParams({
    range: route.query.get("range") ?? "auto",
    utc_offset: String(-new Date().getTimezoneOffset()),
  });
  return (
    <Loaded<Overview> path={`overview?${query}`}>
      {(overview) => (
        <>
          <Heading title={title} lead={lead}>
            <Switcher route={route} name="range" current={overview.range} choices={RANGES} />
          </Heading>
          {children(overview)}
        </>
      )}
    </Loaded>
  );
}
