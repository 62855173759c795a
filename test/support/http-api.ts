import { once } from "node:events";
import { createServer } from "node:http";
import { afterTest } from "./after-test.ts";

/** An HTTP server on loopback that records what it was asked. It is closed after the test. */
export async function startApi(handle) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    handle(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  function close() {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  }
  afterTest(close);
  return { requests, origin: `http://127.0.0.1:${server.address().port}`, close };
}
