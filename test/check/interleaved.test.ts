import { expect, test } from "vitest";
import { callsIn, verdictsIn } from "../support/marked";
import { lines } from "../support/scratch";

const request = (model, type) => ({
  model,
  messages: [{ role: "user", content: "go" }],
  tools: [{ name: "look", input_schema: { type: "object", properties: { at: { type } } } }],
});
const events = (model, pieces, stop_reason = "tool_use") => [
  { type: "message_start", message: { model, role: "assistant", content: [] } },
  {
    type: "content_block_start",
    index: 0,
    content_block: { type: "tool_use", id: model, name: "look", input: {} },
  },
  ...pieces.map((partial_json) => ({
    type: "content_block_delta",
    index: 0,
    delta: { type: "input_json_delta", partial_json },
  })),
  { type: "message_delta", delta: { stop_reason } },
  { type: "message_stop" },
];
const FIRST = [request("first", "string"), ...events("first", ['{"at":', '"a"}'])];
const SECOND = [request("second", "integer"), ...events("second", ['{"at"', ":2}"])];

const inTurns = (streams, wrap = (request_id, data) => ({ request_id, data })) =>
  lines(
    ...streams[0].flatMap((_, at) =>
      streams.flatMap((stream, id) => (stream[at] ? wrap(`r${id}`, stream[at]) : [])),
    ),
  );

test.each([
  ["around each event", undefined],
  ["in each event", (requestId, event) => ({ ...event, requestId })],
  ["after each event's text", (reqId, event) => ({ msg: JSON.stringify(event), reqId })],
])("with a request's id %s, streams keep their own arguments, model and schema", (_name, wrap) => {
  expect(callsIn(inTurns([FIRST, SECOND], wrap))).toMatchObject([
    { model: "first", arguments: '{"at":"a"}', verdict: { outcome: "valid" } },
    { model: "second", arguments: '{"at":2}', verdict: { outcome: "valid" } },
  ]);
});

test("with no request in the log, a stream's first event names its model", () => {
  expect(verdictsIn(inTurns([FIRST.slice(1), SECOND.slice(1)]))).toEqual([
    "first look unchecked",
    "second look unchecked",
  ]);
});

test("one stream's ending cuts off no other, and one that breaks off keeps its model", () => {
  const cut = [request("cut", "string"), ...events("cut", ['{"at":"a'], "max_tokens")];
  expect(verdictsIn(inTurns([FIRST, SECOND.slice(0, 4), cut]))).toEqual([
    "cut look truncated",
    "first look valid",
    "second look aborted",
  ]);
});

test("streams that never end are all reported, however many are open", () => {
  const verdicts = verdictsIn(
    inTurns(Array(250).fill(FIRST.slice(0, 4))) +
      lines(...Array.from({ length: 300 }, (_, id) => ({ request_id: id, data: FIRST[2] }))),
  );
  expect(verdicts).toEqual(Array(550).fill("first look aborted"));
});
