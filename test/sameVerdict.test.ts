import { join } from "node:path";
import { prepareToolInput } from "toolmend";
import { createDispatcher, createRecorder, openaiChat, openaiResponses } from "toolmend/loop";
import { expect, test } from "vitest";
import { CASES, readEvents, readJsonLines } from "./support/cases";
import { startClient } from "./support/languageClient";
import { serve, startProxy } from "./support/proxy";
import { lines, scratch } from "./support/scratch";
import { chatReply, chatRequest } from "./support/shapes";

const NULLABLE = { properties: { due: { type: ["string", "null"] } }, required: ["due"] };
const TAGS = { properties: { tags: { type: "array" } } };
const FAULTS = [
  ...["defaults", "arguments", "field"].flatMap((name) => readJsonLines(CASES, `${name}.jsonl`)),
  { id: "strict", tool: { name: "t", strict: true, inputSchema: NULLABLE }, arguments: "{}" },
  {
    id: "described",
    tool: { name: "tag", description: "Replaces all tags.", inputSchema: TAGS },
    arguments: '{"tags":"a"}',
  },
  { id: "not-strict", tool: { name: "t", inputSchema: NULLABLE }, arguments: "{}" },
];

function exchangeOf({ id, tool, arguments: sent }) {
  const [offered] = openaiChat.definitions([tool]);
  const response = chatReply(sent, "tool_calls", tool.name);
  response.choices[0].message.tool_calls[0].id = id;
  return { request: { ...chatRequest(), tools: [offered] }, response };
}

const essenceOf = ({ outcome, input, message }) => ({ outcome, input, message });
const EXPECTED = FAULTS.map((fault) => essenceOf(prepareToolInput(fault.tool, fault.arguments)));

test("the hover, check, import and the proxy say what the library says, with no settings", async () => {
  expect(new Set(EXPECTED.map(({ outcome }) => outcome)).size).toBe(3);
  const folder = scratch({
    "a.toolcall.jsonl": lines(
      ...FAULTS.map(({ tool, arguments: sent }) => ({ tool, arguments: sent })),
    ),
    "log.jsonl": lines(...FAULTS.map(exchangeOf)),
  });
  for (const file of ["a.toolcall.jsonl", "log.jsonl"]) {
    expect(folder.json("check", file).calls.map(essenceOf), file).toEqual(EXPECTED);
  }

  const document = await (await startClient(folder.root)).open(folder.path("a.toolcall.jsonl"));
  for (const [line, { outcome, message = "" }] of EXPECTED.entries()) {
    const { value } = (await document.ask("hover", { line, character: 1 })).contents;
    const heading = { valid: "Valid", repaired: "Repaired", invalid: "Refused" }[outcome];
    expect(value, FAULTS[line].id).toContain(`**${heading}**`);
    expect(value, FAULTS[line].id).toContain(message);
  }

  const failing = EXPECTED.filter(({ outcome }) => outcome !== "valid");
  const run = folder.json("import", "log.jsonl").folder;
  expect(readEvents(run).map(({ type }) => type.split("-").at(-1))).toEqual(
    failing.map(({ outcome }) => outcome),
  );
  expect(folder.json("check", join(run, "events.jsonl")).calls.map(essenceOf)).toEqual(failing);

  let reply;
  const upstream = await serve((response) => response.end(JSON.stringify(reply)));
  const proxy = await startProxy(upstream.url, ["--retries=1"]);
  for (const [at, { request, response }] of FAULTS.map(exchangeOf).entries()) {
    reply = response;
    upstream.requests.length = 0;
    const body = JSON.stringify(request);
    const answer = await (
      await fetch(`${proxy.url}/chat/completions`, { method: "POST", body })
    ).json();
    const retry = upstream.requests[1];
    const got = retry
      ? { message: JSON.parse(retry.body).messages.at(-1).content }
      : { input: JSON.parse(answer.choices[0].message.tool_calls[0].function.arguments || "{}") };
    expect({ ...got, outcome: EXPECTED[at].outcome }, FAULTS[at].id).toEqual(EXPECTED[at]);
  }
});

test("a dispatcher's run says the same, before and after its tools are written", async () => {
  const folder = scratch();
  const run = createRecorder({ runsFolder: folder.root, runId: "a" });
  for (const { id, tool, arguments: sent } of FAULTS) {
    const tools = [{ ...tool, run: () => "" }];
    const dispatch = createDispatcher({ tools, recorder: run.worker({ agentId: id }) });
    await dispatch({ id, name: tool.name, arguments: sent });
  }
  const failing = EXPECTED.filter(({ outcome }) => outcome !== "valid");
  const replayed = () => folder.json("check", "a/events.jsonl").calls.map(essenceOf);
  expect(replayed()).toEqual(failing);
  run.finish();
  expect(replayed()).toEqual(failing);
});

test("a strict tool is offered to the Responses API as strict, and no other is", () => {
  const tools = [true, null, undefined].map((strict) => ({ name: "t", strict, inputSchema: {} }));
  expect(openaiResponses.definitions(tools).map(({ strict }) => strict)).toEqual([
    true,
    false,
    false,
  ]);
});
