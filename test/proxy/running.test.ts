import { execFile } from "node:child_process";
import { existsSync, rmSync, utimesSync } from "node:fs";
import { promisify, stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { serve, startProxy } from "../support/proxy";
import { answer, ask, provider, requestCase } from "../support/rejections";
import { CLI, runNames, scratch } from "../support/scratch";
import { APIS } from "./apis";

const { request: REQUEST } = requestCase("control-rate-limit");
const model = (sent) =>
  provider({ api: "chat", accepts: () => true }, () => ({ calls: [["get_stock", sent]] }));
const inputVia = async ({ url }) => (await ask("chat", { baseURL: url }, REQUEST)).calls[0].input;

test("a change to toolmend.json holds from the next request, and a broken one changes nothing", async () => {
  const proxy = await startProxy((await model('{"thing":"lamp"}')).url, ["--retries=0"]);
  expect(await inputVia(proxy)).toEqual({ thing: "lamp" });
  proxy.folder.write("toolmend.json", { aliases: { fields: { get_stock: { thing: "item" } } } });
  expect(await inputVia(proxy)).toEqual({ item: "lamp" });
  proxy.folder.write("toolmend.json", '{ "aliases": ');
  for (const _time of [1, 2]) expect(await inputVia(proxy)).toEqual({ item: "lamp" });
  rmSync(proxy.folder.path("toolmend.json"));
  expect(await inputVia(proxy)).toEqual({ thing: "lamp" });
  expect(
    (await proxy.stop()).stderr.match(/Cannot read .*toolmend.json.*stay as they were/g).length,
  ).toBe(1);
});

test("the health check needs no token, and never reaches the endpoint", async () => {
  const upstream = await model("{}");
  const proxy = await startProxy(upstream.url, [], scratch(), {
    TOOLMEND_PROXY_TOKEN: "t".repeat(16),
  });
  const reply = await fetch(new URL("/toolmend/health?probe=1", proxy.url));
  expect([reply.status, await reply.json(), upstream.requests]).toEqual([
    200,
    { status: "ok" },
    [],
  ]);
});

test("on SIGTERM a reply under way is finished and recorded, and no new request is taken", async () => {
  const waiting = [];
  const upstream = await serve((response) => waiting.push(response));
  const proxy = await startProxy(upstream.url);
  const asked = inputVia(proxy);
  await expect.poll(() => waiting.length).toBe(1);
  const stopped = proxy.stop("SIGTERM");
  const isUp = () => fetch(new URL("/toolmend/health", proxy.url)).then(Boolean, () => false);
  await expect.poll(isUp, { timeout: 10_000 }).toBe(false);
  answer(waiting[0], APIS.chat.write({ calls: [["get_stock", '{"item":"lamp"}']] }, 0));
  expect(await asked).toEqual({ item: "lamp" });
  const { stderr, run } = await stopped;
  expect([stderr, run.finishedAt]).toEqual([
    expect.stringContaining("1 call: 1 valid"),
    expect.any(String),
  ]);
});

const oldRun = (runId, finishedAt) => ({ formatVersion: 1, runId, finishedAt, steps: [] });

test("near its limit the disk gets a warning, and at it calls are repaired but not recorded", async () => {
  const folder = scratch({
    "runs/a/run.json": oldRun("a"),
    "runs/a/steps.jsonl": " ".repeat(900_000),
    "runs/notes/big": " ".repeat(2e6),
  });
  const proxy = await startProxy(
    (await model('{"item":"lamp",}')).url,
    ["--out=runs", "--max-disk=1"],
    folder,
  );
  const says = (words) => expect.poll(proxy.said, { timeout: 60_000 }).toMatch(words);
  await says(/take 85% of their limit of 1 MiB/);
  folder.write("runs/a/events.jsonl", " ".repeat(200_000));
  await says(/have reached their limit/);
  expect(await inputVia(proxy)).toEqual({ item: "lamp" });
  expect([proxy.events(), runNames(folder.path("runs")).length]).toEqual([[], 3]);
  rmSync(folder.path("runs/a"), { recursive: true });
  await says(/room again/);
  await inputVia(proxy);
  await proxy.stop();
  expect(folder.json("stats", "runs")).toMatchObject({
    events: { repaired: 1 },
    problems: [{ message: expect.stringContaining("recording stopped at the disk limit") }],
  });
});

test.each([
  [[], ["before", "import-old", "proxy-live", "proxy-new", "proxy-old"]],
  [["--keep-days=7"], ["before", "import-old", "proxy-live", "proxy-new"]],
])("with %j, these runs stay: %j", async (flags, kept) => {
  const names = ["before", "import-old", "proxy-live", "proxy-new", "proxy-old"];
  const folder = scratch();
  for (const name of names) {
    const file = folder.write(
      `runs/${name}/run.json`,
      oldRun(
        name.replace("before", "proxy-renamed"),
        name === "proxy-live" ? undefined : "2020-01-01",
      ),
    );
    if (name !== "proxy-new") utimesSync(file, 1e9, 1e9);
  }
  await (await startProxy((await model("{}")).url, ["--out=runs", ...flags], folder)).stop();
  expect(names.filter((name) => existsSync(folder.path(`runs/${name}`)))).toEqual(kept);
});

test("an agent's own OTEL variables start no exporter", async () => {
  const collector = await serve((response) => response.end());
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url };
  for (const [flags, exports] of [
    [[], 0],
    [["--otel"], 2],
  ]) {
    const proxy = await startProxy((await model('{"item":"lamp"}')).url, flags, scratch(), env);
    await inputVia(proxy);
    await proxy.stop();
    expect(collector.requests.length).toBe(exports);
  }
});

test("a run whose folder is deleted is followed by a new one", async () => {
  const proxy = await startProxy((await model('{"item":"lamp"}')).url);
  await inputVia(proxy);
  rmSync(proxy.folder.path(".local"), { recursive: true });
  await inputVia(proxy);
  await inputVia(proxy);
  const { stderr } = await proxy.stop();
  expect(stderr).not.toContain("cannot record");
  expect(stderr).toMatch(/3 calls.* in a run that has been deleted. The run is in /);
  expect(proxy.folder.json("stats")).toMatchObject({ steps: { calls: 2 }, problems: [] });
});

test("a proxy's last line names no run that is gone", async () => {
  const proxy = await startProxy((await model('{"item":"lamp"}')).url);
  await inputVia(proxy);
  rmSync(proxy.folder.path(".local"), { recursive: true });
  expect((await proxy.stop()).stderr).toMatch(/in a run that has been deleted.\n$/);
});

test("an agent that sends nothing is told so while it runs, and in a terminal only by the title", async () => {
  const agent = [process.execPath, "-e", "setTimeout(console.error, 24000, 'ending')"];
  const command = [
    process.execPath,
    CLI,
    "proxy",
    "--upstream",
    "http://127.0.0.1:9",
    "--",
    ...agent,
  ];
  const run = ([program, ...args]) => promisify(execFile)(program, args, { cwd: scratch().root });
  const quoted = command.map((word) => JSON.stringify(word)).join(" ");
  const [piped, onTerminal] = await Promise.all([
    run(command),
    process.platform === "linux" && run(["script", "-qec", quoted, "/dev/null"]),
  ]);
  expect(piped.stderr).toMatch(/No request has reached the proxy yet.*ending/s);
  if (!onTerminal) return;
  const { stdout } = onTerminal;
  expect(stdout.indexOf("\x1b]2;Toolmend: No request")).toBeGreaterThan(0);
  expect(stripVTControlCharacters(stdout.replace(/\]\d;.*?URL\?./g, "[0m"))).not.toContain(
    "No request has reached",
  );
});
