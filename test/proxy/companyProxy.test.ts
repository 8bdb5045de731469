import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { CASES } from "../support/cases";
import { startProxy } from "../support/proxy";
import { answer, ask, provider, requestCase } from "../support/rejections";
import { CLI, scratch } from "../support/scratch";
import { APIS } from "./apis";

const CERTIFICATE = join(CASES, "model.test.pem");
const { request: REQUEST } = requestCase("control-rate-limit");
const UNSET = Object.fromEntries(
  [
    "http",
    "https",
    "all",
    "no",
    "npm_config_http",
    "npm_config_https",
    "npm_config",
    "npm_config_no",
  ].flatMap((name) => [
    [`${name}_proxy`, ""],
    [`${name}_proxy`.toUpperCase(), ""],
  ]),
);

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** A proxy that alone knows the way to model.test. */
async function company() {
  const reply = (_request, response) => answer(response, APIS.chat.write({ text: "Done." }, 0));
  const pem = readFileSync(CERTIFICATE);
  const model = await listen(https.createServer({ cert: pem, key: pem }, reply));
  const seen = [];
  const note = ({ method, url, headers }) =>
    seen.push([method, url, headers["proxy-authorization"]]);
  const server = http.createServer(
    (request, response) => note(request) && reply(request, response),
  );
  server.on("connect", (request, socket) => {
    note(request);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const onward = connect(model, "127.0.0.1");
    for (const end of [socket, onward]) end.on("error", () => {});
    socket.pipe(onward).pipe(socket);
  });
  const url = `http://me:pass@127.0.0.1:${await listen(server)}`;
  return {
    seen,
    env: { ...UNSET, HTTP_PROXY: url, HTTPS_PROXY: url, NODE_EXTRA_CA_CERTS: CERTIFICATE },
  };
}

const LOGIN = `Basic ${btoa("me:pass")}`;

test.each([
  ["https", ["CONNECT", "model.test:443", LOGIN]],
  ["http", ["POST", "http://model.test/v1/chat/completions", LOGIN]],
])("the proxy reaches an %s endpoint through the company's", async (scheme, wanted) => {
  const { seen, env } = await company();
  const proxy = await startProxy(`${scheme}://model.test/v1`, [], scratch(), env);
  for (const _time of [1, 2])
    expect((await ask("chat", { baseURL: proxy.url }, REQUEST)).text).toBe("Done.");
  expect(seen[0]).toEqual(wanted);
});

test("so does a replay", async () => {
  const { seen, env } = await company();
  const response = JSON.parse(APIS.chat.write({ calls: [["get_stock", "{}"]] }, 0));
  const folder = scratch({ "log.json": { request: REQUEST, response } });
  const args = [CLI, "replay", "log.json", "--yes", "--upstream", "https://model.test/v1"];
  await promisify(execFile)(process.execPath, args, {
    cwd: folder.root,
    env: { ...process.env, ...env },
  });
  expect(seen).toEqual([["CONNECT", "model.test:443", LOGIN]]);
});

test("a certificate that is not trusted stops the request", async () => {
  const { env } = await company();
  const proxy = await startProxy("https://model.test/v1", [], scratch(), {
    ...env,
    NODE_EXTRA_CA_CERTS: "",
  });
  await expect(ask("chat", { baseURL: proxy.url }, REQUEST)).rejects.toThrow(
    /502.*SELF_SIGNED_CERT/,
  );
  expect((await proxy.stop()).stderr).toContain("SELF_SIGNED_CERT");
});

test("an endpoint on this machine is reached directly", async () => {
  const { seen, env } = await company();
  const proxy = await startProxy(
    (await provider({ api: "chat", accepts: () => true })).url,
    [],
    scratch(),
    env,
  );
  expect([(await ask("chat", { baseURL: proxy.url }, REQUEST)).text, seen]).toEqual(["Done.", []]);
});

test("a proxy that cannot be used is named without its password, unless NO_PROXY spares it", () => {
  const start = (more) =>
    scratch().node(
      [CLI, "proxy", "--upstream=https://model.test", "--api=none", "--", process.execPath, "-v"],
      {
        env: { ...UNSET, HTTPS_PROXY: "socks5://me:pass@127.0.0.1:1", ...more },
      },
    );
  const { status, stderr } = start();
  expect([status, stderr.includes("HTTPS_PROXY"), stderr.includes("pass")]).toEqual([
    2,
    true,
    false,
  ]);
  expect(start({ NO_PROXY: "other.test,model.test" }).status).toBe(0);
});
