import type { ReviewView } from "../views/views.ts";
import { api } from "./api.ts";
import { h } from "./dom.ts";
import {
  badge,
  haltBanner,
  heading,
  labelButtons,
  note,
  olderLink,
  runLink,
  sub,
  switcher,
  table,
  time,
  type View,
} from "./parts.ts";

export async function reviewPage(query: URLSearchParams): Promise<View> {
  const { items, halts, next } = await api<ReviewView>(`review?${query}`);
  const rows = items.map((call) => [
    badge(call.tier ?? ""),
    [runLink(call.run.traceId, h("strong", {}, call.tool)), sub(`call ${call.number} of ${call.run.name}`)],
    [call.reasons, call.rule && sub(`rule ${call.rule}`)],
    call.gateAction ?? "–",
    time(call.run.startMs),
    labelButtons(call.run.traceId, call),
  ]);
  const list = table(["Tier", "Call", "Why", "Gate", "Started", "The result was"], rows);
  const show = switcher("review", "show", query.get("show") ?? "open", { open: "To label", all: "All" });
  return {
    title: "Review",
    content: [
      heading(
        "Review",
        ["Mark each doubted result right or wrong. Your labels feed ", h("code", {}, "spanward gate report"), "."],
        show,
      ),
      halts.map((halt) => haltBanner(halt, true)),
      h(
        "section",
        "card",
        rows.length > 0
          ? list
          : note(next !== undefined ? "The newest calls all have a label." : "Nothing waits for review."),
      ),
      olderLink("review", query, next),
    ],
  };
}
