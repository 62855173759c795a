import { useCommand, useLive } from "../lib/live.ts";
import { Snippet } from "../parts/actions.tsx";
import { Card, Heading, Note } from "../parts/layout.tsx";

export function WelcomePage() {
  const { receivers, command } = useLive().status;
  const gate = useCommand("gate");
  const urlOf = (transport: string): string | undefined => {
    const address = Object.entries(receivers).find(([name]) => name.endsWith(`.${transport}`))?.[1];
    return address && `http://${address.replace(/^(?:0\.0\.0\.0|\[::\])(?=:)/, location.hostname)}`;
  };
  const [http, grpc] = [urlOf("http"), urlOf("grpc")];
  const variables = [
    `export OTEL_EXPORTER_OTLP_ENDPOINT=${http ?? grpc}`,
    `export OTEL_EXPORTER_OTLP_PROTOCOL=${http ? "http/protobuf" : "grpc"}`,
    "export OTEL_SERVICE_NAME=my-agent",
  ];
  return (
    <div class="welcome">
      <Heading
        title="No runs yet"
        lead="A run appears here a few seconds after it ends. This page updates by itself."
      />
      {(http ?? grpc) && (
        <Card title="Point an agent here">
          <Note>
            Turn on your framework's OpenTelemetry tracing, with tool arguments and results, and start it with:
          </Note>
          <Snippet text={variables.join("\n")} />
          <Note>
            {http && grpc && <>For gRPC, use {<code>{grpc}</code>}. </>}
            If you gave the receiver TLS or a token, use https and set <code>OTEL_EXPORTER_OTLP_HEADERS</code>.
          </Note>
        </Card>
      )}
      {http && (
        <>
          <Card title="Try a capture">
            <Note>Send a request that you have saved as OTLP/JSON:</Note>
            <Snippet text={`curl -H "Content-Type: application/json" --data-binary @traces.json ${http}/v1/traces`} />
          </Card>
          <Card title="No tracing? Put the gate in front of an MCP server">
            <Note>In your MCP client's settings, give the server that endpoint variable and this command:</Note>
            <Snippet text={`${gate} -- <the server's command>`} />
          </Card>
        </>
      )}
      <Card title="Or see an example first">
        <Note>It plays a few runs, and opens a dashboard of its own.</Note>
        <Snippet text={`${command} demo`} />
      </Card>
    </div>
  );
}
