import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { goProgram } from "../support/installs.mjs";
import { endpoint, step } from "../support/loops";
import { CLI, scratch } from "../support/scratch";
import { freePort } from "../support/servers.mjs";
import { environment } from "./environment";

const RECEIVER = goProgram("otlp-receiver", join(import.meta.dirname, "receiver"));
const PATIENCE = { timeout: 30_000 };

const globs = { type: "array", items: { type: "string" } };
const parameters = { type: "object", properties: { globs }, required: ["globs"] };
const valid = step("grep", { globs: ["private-valid"] });
const repairable = step("grep", { globs: "private-repaired" });
const refusable = step("grep", { pattern: "private-refused" });

const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** The OpenTelemetry Collector's receiver. */
async function receiver() {
  const address = `127.0.0.1:${await freePort()}`;
  const child = spawn(RECEIVER, [address], { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const closed = once(child, "close");
  const lines = createInterface(child.stdout);
  await once(lines, "line");
  const exports = [];
  lines.on("line", (line) => {
    const { body, ...headers } = JSON.parse(line);
    const [{ resource, scopeMetrics }] = body.resourceMetrics;
    const [{ name, sum }] = scopeMetrics[0].metrics;
    const series = sum.dataPoints.map((one) => ({ ...attributesOf(one), calls: one.asDouble }));
    exports.push({ ...headers, line, name, series, resource: attributesOf(resource) });
  });
  return {
    url: `http://${address}`,
    exports,
    async stop() {
      child.stdin.end();
      await closed;
    },
  };
}

async function proxy(script, variables, flags = []) {
  const upstream = await endpoint(script);
  const child = spawn(
    process.execPath,
    [CLI, "proxy", "--upstream", upstream.url, "--json", "--otel", ...flags],
    {
      cwd: scratch().root,
      env: { ...environment, ...variables },
    },
  );
  onTestFinished(() => void child.kill());
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  const { url } = JSON.parse((await once(createInterface(child.stdout), "line"))[0]);
  return {
    /** The arguments of the reply's first call. */
    async ask() {
      const reply = await fetch(`${url}/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({
          model: "glm",
          messages: [{ role: "user", content: "private-prompt" }],
          tools: [{ type: "function", function: { name: "grep", parameters } }],
        }),
      });
      return (await reply.json()).choices[0].message.tool_calls[0].function.arguments;
    },
    async stop() {
      child.kill("SIGTERM");
      const [[status], stderr] = await ended;
      expect(status).toBe(0);
      return stderr;
    },
  };
}

test.each([
  [undefined, "application/x-protobuf"],
  ["http/json", "application/json"],
])("the counts arrive by the time that the proxy ends: %s", async (protocol, contentType) => {
  const otlp = await receiver();
  const { ask, stop } = await proxy([valid, repairable, refusable, valid], {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: protocol,
  });
  for (let turn = 0; turn < 3; turn++) await ask();
  await stop();
  await otlp.stop();

  const last = otlp.exports.at(-1);
  expect(last).toMatchObject({
    name: "toolmend.tool_calls",
    contentType: [contentType],
    resource: { "service.name": "toolmend", "service.instance.id": expect.any(String) },
  });
  const of = { model: "glm", provider: expect.stringContaining("127.0.0.1"), tool: "grep" };
  expect(last.series).toEqual([
    { ...of, outcome: "valid", action: "passed-on", calls: 2 },
    { ...of, outcome: "repaired", action: "repaired", calls: 1 },
    { ...of, outcome: "invalid", action: "asked-again", calls: 1 },
  ]);
  expect(last.line).not.toContain("private");
});

test("the variables for interval, headers, compression and resource are honoured", async () => {
  const otlp = await receiver();
  const { ask, stop } = await proxy([repairable], {
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${otlp.url}/v1/metrics`,
    OTEL_METRIC_EXPORT_INTERVAL: "200",
    OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20letmein",
    OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
    OTEL_SERVICE_NAME: "gateway",
    OTEL_RESOURCE_ATTRIBUTES: "region=north,service.instance.id=pod-1",
  });
  await ask();
  await expect
    .poll(() => otlp.exports[0], PATIENCE)
    .toMatchObject({
      authorization: ["Bearer letmein"],
      resource: { "service.name": "gateway", region: "north", "service.instance.id": "pod-1" },
    });
  expect(await stop()).not.toContain("letmein");
});

test("invented names are bounded over all exports, and one that holds arguments is not sent", async () => {
  const invent = (prefix) => ({
    ...step('grep(globs="private")', {}),
    before: Array.from({ length: 1200 }, (_, index) => step(`${prefix}${index}`, {})),
  });
  const otlp = await receiver();
  const { ask, stop } = await proxy(
    [invent("a"), invent("b")],
    {
      OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
      OTEL_METRIC_EXPORT_INTERVAL: "500",
    },
    ["--retries=0"],
  );
  await ask();
  await expect.poll(() => otlp.exports.length, PATIENCE).toBeGreaterThan(0);
  await ask();
  await stop();
  await otlp.stop();

  const { series, line } = otlp.exports.at(-1);
  expect(series).toHaveLength(2001);
  expect(series).toContainEqual({ "otel.metric.overflow": true, calls: 401 });
  expect(series).toContainEqual(expect.objectContaining({ tool: "(other)", calls: 2 }));
  expect(line).not.toContain("private");
});

test.each([
  [{ OTEL_SDK_DISABLED: "TRUE" }, undefined],
  [{ OTEL_METRICS_EXPORTER: "none" }, undefined],
  [{ OTEL_METRICS_EXPORTER: "prometheus" }, 'the exporter "prometheus" is not supported'],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, 'the OTLP protocol "grpc" is not supported'],
])("nothing is exported with %j", async (variables, cause) => {
  const otlp = await receiver();
  const { ask, stop } = await proxy([valid], {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    ...variables,
  });
  expect(await ask()).toBe(valid.arguments);
  const stderr = await stop();
  await otlp.stop();
  expect(otlp.exports).toEqual([]);
  expect(/No metrics are exported: (.*?)\./.exec(stderr)?.[1]).toBe(cause);
});

test("a receiver that is down fails nothing, and is reported once", async () => {
  const otlp = await receiver();
  await otlp.stop();
  const { ask, stop } = await proxy([repairable], {
    OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
    OTEL_EXPORTER_OTLP_TIMEOUT: "500",
  });
  expect(JSON.parse(await ask())).toEqual({ globs: ["private-repaired"] });
  expect((await stop()).match(/did not take the metrics/g)).toHaveLength(1);
});
