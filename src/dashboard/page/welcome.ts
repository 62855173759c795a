import type { Status } from "../views/views.ts";
import { announce, button, h } from "./dom.ts";
import { card, heading, note, type View } from "./parts.ts";

function snippet(...lines: string[]): HTMLElement {
  const text = lines.join("\n");
  const copy = () => navigator.clipboard.writeText(text).then(() => announce("Copied."));
  return h("div", "snippet", h("pre", {}, text), isSecureContext && button("Copy", copy));
}

export function welcome({ receivers }: Status): View {
  const urlOf = (transport: string): string | undefined => {
    const address = Object.entries(receivers).find(([name]) => name.endsWith(`.${transport}`))?.[1];
    return address && `http://${address.replace(/^(?:0\.0\.0\.0|\[::\])(?=:)/, location.hostname)}`;
  };
  const [http, grpc] = [urlOf("http"), urlOf("grpc")];
  const settings = snippet(
    `export OTEL_EXPORTER_OTLP_ENDPOINT=${http ?? grpc}`,
    `export OTEL_EXPORTER_OTLP_PROTOCOL=${http ? "http/protobuf" : "grpc"}`,
    "export OTEL_SERVICE_NAME=my-agent",
  );
  return {
    title: "No runs yet",
    content: h(
      "div",
      "welcome",
      heading("No runs yet", "A run appears here a few seconds after it ends. This page updates by itself."),
      (http ?? grpc) &&
        card(
          "Point an agent here",
          note("Turn on your framework's OpenTelemetry tracing, with tool arguments and results, and start it with:"),
          settings,
          http && grpc && note("For gRPC, use ", h("code", {}, grpc), "."),
          note(
            "If you gave the receiver TLS or a token, use https and set ",
            h("code", {}, "OTEL_EXPORTER_OTLP_HEADERS"),
            ".",
          ),
        ),
      http &&
        card(
          "No tracing? Put the gate in front of an MCP server",
          note("In your MCP client's settings, give the server that endpoint variable and this command:"),
          snippet("spanward gate -- <the server's command>"),
        ),
      card(
        "Or see an example first",
        note("It plays a few runs, and opens a dashboard of its own."),
        snippet("spanward demo"),
      ),
    ),
  };
}
