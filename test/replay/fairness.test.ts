import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { APIS } from "../proxy/apis";
import { serve } from "../support/proxy";
import { CLI, lines, scratch } from "../support/scratch";

const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const GOOD = { calls: [["read", '{"path":"a"}']] };
const BAD = { calls: [["read", '{"where":"a"}']] };

const request = (content, more = {}) => ({
  model: "glm",
  messages: [{ role: "user", content }],
  tools: [{ type: "function", function: { name: "read", parameters } }],
  ...more,
});
const response = (step, turn) => JSON.parse(APIS.chat.write(step, turn));
const logOf = (...records) => scratch({ "log.jsonl": lines(...records) });
const failing = (...tasks) =>
  logOf(...tasks.map((task, at) => ({ request: request(task), response: response(BAD, at) })));
const numbered = (word, length) => Array.from({ length }, (_, at) => `${word} ${at}`);
const sentTo = ({ requests }) => requests.map(({ body }) => JSON.parse(body));

/** `stepFor` gives the model's step, or a status. */
const model = (stepFor) =>
  serve(async (reply, turn, { body }) => {
    const step = await stepFor(body, turn);
    if (typeof step === "number") reply.writeHead(step).end('{"error":"No"}');
    else reply.end(APIS.chat.write(step, turn));
  });

function replay(folder, upstream, ...args) {
  const command = [CLI, "replay", "log.jsonl", "--yes", "--upstream", upstream.url, ...args];
  return new Promise((resolve) => {
    execFile(process.execPath, command, { cwd: folder.root }, (error, stdout, stderr) =>
      resolve({
        status: error?.code ?? 0,
        stdout,
        stderr,
        ...(stdout.startsWith("{") && JSON.parse(stdout)),
      }),
    );
  });
}

function reportOf(folder) {
  folder.toolmend("stats", "--html", "report.html");
  return /<main>.*<\/main>/s.exec(folder.read("report.html"))[0];
}

describe("a comparison", () => {
  const REWORDED = [{ name: "read", description: "CHANGED", inputSchema: parameters }];
  const CHANGES = [
    ["--tools", "new.json"],
    ["--model", "CHANGED"],
  ];

  /** Both sides fare alike, but that one of them rejects the hard request. */
  async function withRejections(change, ...args) {
    const upstream = await model((body) =>
      body.includes("easy") ? GOOD : body.includes("CHANGED") ? 400 : BAD,
    );
    const folder = failing("easy", "hard");
    folder.write("new.json", REWORDED);
    const compare = [...change, "--compare", "--samples", "30", ...args];
    return { folder, ...(await replay(folder, upstream, ...compare)) };
  }

  test.each(CHANGES)("with %s is of the requests that both sides answered", async (...change) => {
    const { folder, stdout } = await withRejections(change);
    expect(stdout).toMatch(/Only valid calls +30 of 30: .* 30 of 30: /);
    expect(stdout).toMatch(/Failed requests +0 +30/);
    for (const shown of [stdout, reportOf(folder)]) {
      expect(shown).toContain("No clear change");
      expect(shown).toContain("the 30 requests that both sides answered. Left out: 30 of 60.");
      expect(shown).not.toMatch(/better|Which model breaks/i);
    }
  });

  test("keeps every reply, and stored runs with no pairs get no verdict", async () => {
    const { folder, runs, comparison } = await withRejections(CHANGES[0], "--json");
    expect(comparison).toEqual({
      verdict: "no clear change",
      shifts: [],
      compared: 30,
      leftOut: 30,
    });
    expect(runs).toMatchObject([
      { ends: { valid: 30, refused: 30 }, paired: { valid: 30, refused: 0 } },
      { ends: { valid: 30, failed: 30 }, paired: { valid: 30, refused: 0 } },
    ]);
    expect(folder.json("stats").events.invalid).toBe(30);

    for (const path of runs.map((run) => join(run.folder, "run.json"))) {
      const stored = JSON.parse(readFileSync(path, "utf8"));
      delete stored.resent.paired;
      writeFileSync(path, JSON.stringify(stored));
    }
    const report = reportOf(folder);
    expect(report).toContain("Not comparable");
    expect(report).not.toMatch(/better/i);
  });

  test("does not pay for one side while the other rejects everything", async () => {
    const upstream = await model((body) => (body.includes("CHANGED") ? 400 : GOOD));
    const args = [...CHANGES[1], "--compare", "--concurrency", "1"];
    const { status, stdout } = await replay(failing(...numbered("task", 20)), upstream, ...args);
    expect(sentTo(upstream).filter(({ model }) => model === "glm")).toHaveLength(5);
    expect([status, stdout]).toEqual([2, expect.stringContaining("Nothing to compare")]);
  });
});

describe("what was paid for is kept", () => {
  test("requests that are rejected do not end the replay", async () => {
    const upstream = await model((body) => (body.includes("long") ? 400 : GOOD));
    const folder = failing(...numbered("long", 12), ...numbered("short", 3));
    expect(await replay(folder, upstream, "--json")).toMatchObject({
      status: 1,
      runs: [{ ends: { valid: 3, failed: 12 } }],
    });
  });

  test.each([
    [501, { valid: 3, failed: 5 }],
    [401, { valid: 1, failed: 1 }],
  ])("a slow reply is awaited after quick errors of status %i", async (status, ends) => {
    const folder = failing("slow", ...numbered("broken", 5), "later", "last");
    const failedSoFar = () => folder.json("stats").runs[0]?.resent.ends.failed;
    const upstream = await model(async (body) => {
      if (body.includes("slow"))
        await expect.poll(failedSoFar, { timeout: 60_000 }).toBe(ends.failed);
      return body.includes("broken") ? status : GOOD;
    });
    const { runs } = await replay(folder, upstream, "--json", "--concurrency", "2");
    expect(runs).toMatchObject([{ ends }]);
  });

  test("a reply that never begins or never ends times out, and the others stay", async () => {
    const upstream = await serve((reply, turn, { body }) => {
      if (body.includes("endless")) reply.write(APIS.chat.write(GOOD, turn, true).slice(0, 300));
      if (body.includes("fine")) reply.end(APIS.chat.write(GOOD, turn));
    });
    const folder = failing("silent", "endless", "fine");
    expect(await replay(folder, upstream, "--json", "--timeout", "5")).toMatchObject({
      status: 1,
      runs: [{ ends: { valid: 1, failed: 2 } }],
      failures: [{ cause: "no whole reply came in 5 s", count: 2 }],
    });
  });
});

describe("requests that overlap and have no ids", () => {
  async function resent(...records) {
    const upstream = await model(() => GOOD);
    const { stderr } = await replay(logOf(...records), upstream);
    return { bodies: sentTo(upstream), stderr };
  }
  const second = request("second", { temperature: 0.5 });
  const overlapping = [
    request("first"),
    second,
    response(GOOD, 1),
    request("third"),
    response(BAD, 2),
    response(GOOD, 3),
  ];

  test("are not guessed at, and the next one that is alone is found", async () => {
    const { bodies, stderr } = await resent(...overlapping, request("alone"), response(BAD, 4));
    expect(bodies).toEqual([request("alone")]);
    expect(stderr).toContain("Left out: 1 failed call");
  });

  test("are told apart by the later request that quotes the call", async () => {
    const { message } = response(BAD, 2).choices[0];
    const result = { role: "tool", tool_call_id: message.tool_calls[0].id, content: "Error" };
    const later = request("", { messages: [...second.messages, message, result] });
    const { bodies, stderr } = await resent(...overlapping, later);
    expect(bodies).toEqual([second]);
    expect(stderr).not.toContain("Left out");
  });

  test("count a stream as one reply, however many lines it takes", async () => {
    const chunks = (step, turn) =>
      [...APIS.chat.write(step, turn, true).matchAll(/^data: (\{.*)/gm)].map(([, json]) =>
        JSON.parse(json),
      );
    const { bodies } = await resent(
      ...[request("first"), second, ...chunks(GOOD, 1), request("third")],
      ...[...chunks(BAD, 2), ...chunks(GOOD, 3), request("alone"), ...chunks(BAD, 4)],
    );
    expect(bodies).toEqual([request("alone")]);
  });

  test("need no telling apart if they are equal, or if one has failed", async () => {
    const { bodies } = await resent(
      ...[request("failed"), { error: { message: "Overloaded" } }],
      ...[second, second, response(BAD, 1), response(GOOD, 2)],
    );
    expect(bodies).toEqual([second]);
  });
});
