import { spawn } from "node:child_process";
import dns from "node:dns";
import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Upstream } from "../../src/proxy/upstream";

const SERVER = `const server = require("node:http").createServer((_, response) => response.end("reached"));
  server.listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => console.log(server.address().port));`;

// While a server's queue is full, Linux drops a handshake, and tries it again a second later.
test.runIf(process.platform === "linux")(
  "a host that takes a second to connect is reached, though its other address refuses",
  async () => {
    const server = spawn(process.execPath, ["-e", SERVER]);
    onTestFinished(() => server.kill("SIGKILL"));
    const port = Number.parseInt(await once(server.stdout, "data"), 10);
    server.kill("SIGSTOP");
    const queued = [1, 2].map(() => connect(port, "127.0.0.1").on("error", () => {}));
    await Promise.all(queued.map((socket) => once(socket, "connect")));

    const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
    vi.spyOn(dns, "lookup").mockImplementation((_host, _options, done) => done(null, addresses));
    const upstream = new Upstream(new URL(`http://localhost:${port}`));
    const reply = upstream.send({ method: "GET" }, {}, Buffer.of(), new AbortController().signal);
    await sleep(50);
    server.kill("SIGCONT");
    expect(await text(await reply)).toBe("reached");
  },
);
