import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { jsonSchema, streamText, tool } from "ai";
import { describe, expect, test, vi } from "vitest";
import { createDispatcher, createRecorder, openaiChat } from "../../src/live";
import { withToolmend } from "../../src/live/ai";
import { APIS } from "../proxy/apis";
import { serve, startProxy } from "../support/proxy";
import { lines, scratch } from "../support/scratch";
import { claude, INPUT, opencode, pi, qwen, WRITE } from "../support/sessions";
import { event } from "../support/shapes";

const HALF = '{"path":"a.txt","content":"on';

function statsOfSession(records) {
  const folder = scratch({ "session.jsonl": lines(...records), "tools.json": [WRITE] });
  folder.toolmend("import", "session.jsonl");
  return { folder, ...folder.json("stats") };
}

const inPi = (stopReason, errorMessage) => (id) => {
  const reply = pi.reply([pi.call(id, "write", INPUT)], stopReason);
  return { ...reply, message: { ...reply.message, errorMessage } };
};
const inOpencode = (part, info) => (id) => {
  const reply = opencode.reply([part(id)]);
  return { ...reply, info: { ...reply.info, finish: undefined, ...info } };
};
const stoppedPart = (id, input = {}) =>
  opencode.call(id, "write", input, { status: "error", error: "Tool execution aborted" });
const brokenPart = (id) =>
  opencode.call(id, "invalid", {
    tool: "write",
    error: `Invalid input for tool write: JSON parsing failed: Text: ${HALF}.\nError message: No`,
  });
const apiError = (message) => ({ error: { name: "APIError", data: { message } } });
const IDS = ["a", "b", "c"];

describe("in a session", () => {
  test.each([
    ["Escape in pi", inPi("aborted", "Request was aborted.")],
    ["a dropped connection in pi", inPi("error", "terminated: other side closed (UND_ERR_SOCKET)")],
    ["a stream that stops in pi", inPi("error", "Stream ended without finish_reason")],
    ["Escape in opencode", inOpencode(stoppedPart, { error: { name: "MessageAbortedError" } })],
    ["a dropped connection in opencode", inOpencode(stoppedPart, apiError("Connection reset"))],
    ["a stream that stops in opencode", inOpencode(brokenPart, { finish: "unknown" })],
  ])("%s is its own cause, and no loop", (_, reply) => {
    const { causes, suggestions } = statsOfSession(IDS.map(reply));
    expect(causes).toMatchObject([{ reason: "aborted", refusals: 3, loops: 0 }]);
    expect(suggestions).toEqual([]);
  });

  test.each([
    ["the token limit in pi", inPi("length"), 1],
    ["the token limit in opencode", inOpencode(stoppedPart, { finish: "length" }), 1],
    ["a provider's error in pi", inPi("error", "529 Overloaded"), 0],
    ["a provider's error in opencode", inOpencode(stoppedPart, apiError("Overloaded")), 0],
  ])("%s is no abort", (_, reply, advised) => {
    const { causes, suggestions } = statsOfSession(IDS.map(reply));
    expect(causes).toMatchObject([{ reason: "truncated", refusals: 3 }]);
    expect(suggestions).toHaveLength(advised);
  });

  test("aborts are in no rate of the model", () => {
    const ended = (id, input) => pi.reply([pi.call(id, "write", input)]);
    const { folder } = statsOfSession([
      ...IDS.map(inPi("aborted")),
      ended("d", INPUT),
      ended("e", {}),
    ]);
    expect(folder.toolmend("stats").stdout).toContain(
      "1 run: 1 refused · 3 aborted · 50% of 2 calls refused",
    );
  });

  test("check and the report name the cause, and not the limit", () => {
    const { folder } = statsOfSession(IDS.map(inPi("aborted")));
    folder.toolmend("stats", "--html", "report.html");
    for (const shown of [
      folder.toolmend("check", "session.jsonl").stdout,
      folder.read("report.html"),
    ]) {
      expect(shown).toContain("aborted");
      expect(shown).not.toMatch(/truncated|token limit/);
    }
  });

  test.each([
    ["pi", [pi.reply([pi.call("a", "write", INPUT)]), pi.result("a", "Operation aborted", true)]],
    ["opencode", [opencode.reply([stoppedPart("a", INPUT)])]],
    [
      "Claude Code",
      [
        claude.block("m", claude.call("a", "write", INPUT)),
        claude.result("a", "[Request interrupted by user for tool use]", true),
      ],
    ],
    [
      "Qwen Code",
      [
        qwen.reply(qwen.call("a", "write", INPUT)),
        qwen.result("a", "write", { error: "[Operation Cancelled] Reason: User cancelled" }),
      ],
    ],
  ])("a whole call that the user of %s stopped has not failed", (_, records) => {
    expect(statsOfSession(records).toolResults).toMatchObject([
      { outcome: "valid", failed: 0, succeeded: 0, answered: 1 },
    ]);
  });
});

test("stored events that say truncated are told apart by their calls, even with no schema", () => {
  const stored = (cutOff) =>
    event("tool_input_invalid:edit model=m reason=truncated", {
      call: { tool: "edit", arguments: {}, truncated: true, cutOff, schemaId: null },
    });
  const events = ["interrupted", "interrupted", "interrupted", "provider-error", "provider-error"];
  const folder = scratch({ ".local/runs/a/events.jsonl": lines(...events.map(stored)) });
  expect(folder.json("stats")).toMatchObject({
    causes: [
      { reason: "aborted", refusals: 3 },
      { reason: "truncated", refusals: 2 },
    ],
    suggestions: [],
    problems: [],
  });
});

describe("a stream that stops in the middle of a call", () => {
  /** Up to the frame that would have held the call's last piece. */
  const stopping = (api) =>
    serve((reply, turn) => {
      const whole = api.write({ calls: [["write", `${HALF}${"e".repeat(20)}@@"}`]] }, turn, true);
      reply.setHeader("content-type", "text/event-stream");
      reply.end(whole.slice(0, whole.lastIndexOf("\n\n", whole.indexOf("@")) + 2));
    });
  const expectAborts = (folder) =>
    expect(folder.json("stats")).toMatchObject({
      causes: [{ reason: "aborted", refusals: 2 }],
      suggestions: [],
    });

  test.each(Object.keys(APIS))("is aborted in the proxy, for %s", async (name) => {
    const proxy = await startProxy((await stopping(APIS[name])).url);
    for (const _ of [1, 2]) {
      const got = await APIS[name].ask({ baseURL: proxy.url }, [WRITE], true).catch(() => ({}));
      expect(got.calls ?? []).toEqual([]);
    }
    await proxy.stop();
    expectAborts(proxy.folder);
  });

  async function inLibrary(ask) {
    const folder = scratch();
    const recorder = createRecorder({ runsFolder: folder.path(".local/runs"), capture: false });
    const worker = recorder.worker({ agentId: "coder" });
    const { url } = await stopping(APIS.chat);
    const run = vi.fn();
    for (const _ of [1, 2]) await ask(url, run, { recorder: worker });
    recorder.finish();
    expect(run).not.toHaveBeenCalled();
    expectAborts(folder);
  }

  test("is aborted in the dispatcher, with no arguments captured", () =>
    inLibrary(async (url, run, options) => {
      const text = await (await fetch(url, { method: "POST" })).text();
      const chunks = [...text.matchAll(/^data: (.*)/gm)].map(([, json]) => JSON.parse(json));
      const dispatch = createDispatcher({ tools: [{ ...WRITE, run }], ...options });
      for (const call of openaiChat.calls(chunks)) await dispatch(call);
    }));

  test.each([
    ["a compatible", (baseURL) => createOpenAICompatible({ name: "any", baseURL })("glm")],
    ["OpenAI's", (baseURL) => createOpenAI({ baseURL, apiKey: "none" }).chat("glm")],
  ])("is aborted in the AI SDK, with %s provider", (_, modelAt) =>
    inLibrary((url, execute, options) =>
      withToolmend(
        streamText,
        options,
      )({
        model: modelAt(url),
        tools: { write: tool({ inputSchema: jsonSchema(WRITE.inputSchema), execute }) },
        prompt: "go",
        onError() {},
      }).consumeStream(),
    ),
  );
});
