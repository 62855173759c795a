// Makes a broker look older: it offers lower versions of the requests, and hangs up on a client that uses a higher one.
// Or makes it look frozen.
import { once } from "node:events";
import { connect, createServer } from "node:net";

const API_VERSIONS = 18;

function onMessages(socket, handle) {
  let pending = Buffer.alloc(0);
  socket.on("data", (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 4 && pending.length >= 4 + pending.readInt32BE(0)) {
      const message = pending.subarray(0, 4 + pending.readInt32BE(0));
      pending = pending.subarray(message.length);
      handle(message);
    }
  });
}

/** For an answer to version 3: its size, id and error code, a count, and then seven bytes for each request. */
function lowerOffer(answer, highest) {
  for (let index = 0, at = 11; index < answer[10] - 1; index++, at += 7) {
    const cap = highest.get(answer.readInt16BE(at));
    if (cap !== undefined) answer.writeInt16BE(cap, at + 4);
  }
}

/** `highest` holds versions by the key of the request. `used` collects the same of what clients have sent. */
export async function startProxy(address, target, highest = new Map<number, number>()) {
  const endpoint = (text) => ({ host: text.split(":")[0], port: Number(text.split(":")[1]) });
  const [used, sockets] = [new Map(), new Set()];
  let isFrozen = false;
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ ...endpoint(target), noDelay: true });
    const offers = new Set();
    const hangUp = () => [client, broker].forEach((socket) => socket.destroy());
    for (const socket of [client, broker]) sockets.add(socket.on("error", hangUp).on("close", hangUp));
    onMessages(client, (request) => {
      if (isFrozen) return;
      const [key, version] = [request.readInt16BE(4), request.readInt16BE(6)];
      if (key === API_VERSIONS) offers.add(request.readInt32BE(8));
      else used.set(key, Math.max(version, used.get(key) ?? 0));
      if (version > highest.get(key)) hangUp();
      else broker.write(request);
    });
    onMessages(broker, (answer) => {
      if (offers.delete(answer.readInt32BE(4))) lowerOffer(answer, highest);
      client.write(answer);
    });
  });
  await once(server.listen(endpoint(address)), "listening");
  return {
    address,
    used,
    get connections() {
      return sockets.size / 2;
    },
    /** It still takes connections, and answers nothing. */
    freeze: () => void (isFrozen = true),
    stop() {
      for (const socket of sockets) socket.destroy();
      return once(server.close(), "close");
    },
  };
}
