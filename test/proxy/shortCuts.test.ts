// The proxy skips work that a plain reader would do. Each short cut must give what that reader gives.
import fc from "fast-check";
import { expect, test } from "vitest";
import { chatWire } from "../../src/apis/chat/write";
import { callsOfReply } from "../../src/apis/reply";
import { parseJson } from "../../src/core/json";
import { DeltaParser } from "../../src/proxy/deltaParser";
import { LazyBody } from "../../src/proxy/lazyBody";

const RUNS = { numRuns: 2000 };
const text = fc.string({ unit: fc.constantFrom(...'a é"\\\n{}[],:', '"tools"'), maxLength: 6 });
const key = fc.oneof(text, fc.constantFrom("tools", "model"));
const value = fc.oneof(text, fc.nat(), fc.array(text), fc.array(fc.dictionary(key, text)));

test("a request's keys are found on either side of its history, asked for in any order", () => {
  const members = fc.uniqueArray(fc.tuple(key, value), { selector: ([name]) => name });
  fc.assert(
    fc.property(
      members,
      fc.option(value, { nil: undefined }),
      fc.nat(),
      fc.nat(2),
      fc.array(fc.oneof(key, fc.constant("messages"))),
      (others, messages, at, indent, asked) => {
        const entries = others.toSpliced(at % (others.length + 1), 0, ["messages", messages]);
        const written = ` ${JSON.stringify(Object.fromEntries(entries), null, indent)}\n`;
        const parsed = JSON.parse(written);
        const body = new LazyBody(Buffer.from(written), "messages");
        // The proxy asks only for plain names.
        for (const name of asked.filter((one) => /^\w+$/.test(one)))
          expect(body.get(name)).toEqual(parsed[name]);
        const isList = Array.isArray(messages);
        expect([...body.history()]).toEqual(isList ? parsed.messages : [parsed.messages]);
        if (!isList) return;
        const fromEnd = [...body.historyFromEnd()];
        expect(fromEnd.reverse().slice(0, messages.length)).toEqual(parsed.messages);
      },
    ),
    RUNS,
  );
});

test("a request that is no JSON object is read without an error", () => {
  const piece = fc.oneof(text, fc.constant('"messages":'));
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const body = new LazyBody(Buffer.from(`{${pieces.join("")}`), "messages");
      expect(() => [body.get("tools"), ...body.historyFromEnd(), ...body.history()]).not.toThrow();
    }),
    RUNS,
  );
});

test("a stream's events are parsed as JSON.parse would, whatever differs from one to the next", () => {
  const forms = [
    (one) => `{"id":"r","choices":[{"delta":{"content":"${one}"}}]}`,
    (one) => `{"a": "x\\"", "__proto__": ["${one}", 1], "b": "y"}`,
    (one) => `{"${one}":"key"}`,
    (one) => `{"twice":"${one}","twice":"last"}`,
    (one) => `{"a":"${one}","b":"${one}"}`,
    (one) => `{"a":"${one}`,
  ];
  const inside = fc.oneof(
    text.map((one) => JSON.stringify(one).slice(1, -1)),
    text,
    fc.constantFrom('a","more":"b', "\\u00e9", "\\ud83d"),
  );
  const runs = fc.array(fc.tuple(fc.constantFrom(...forms), fc.array(inside)));
  fc.assert(
    fc.property(runs, (stream) => {
      const events = stream.flatMap(([form, texts]) => texts.map(form));
      const parser = new DeltaParser();
      expect(JSON.stringify(events.map((data) => parser.parse(data)))).toBe(
        JSON.stringify(events.map(parseJson)),
      );
    }),
    RUNS,
  );
});

test("a Chat stream holds the same calls with its pieces joined", () => {
  const chunk = (delta, finish_reason = null) => ({
    id: "r",
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const whole = '{"a":{"a":1}}';
  const pieces = fc.oneof(
    fc.constant([...whole]),
    fc.constant([...whole].map((_, at) => whole.slice(0, at + 1))),
    fc.array(fc.constantFrom("", " ", "{", '{"a":', "1", "}", whole)),
  );
  const run = fc
    .tuple(
      fc.constantFrom(0, 1, undefined),
      fc.constantFrom("a", "b", undefined),
      fc.boolean(),
      pieces,
    )
    .map(([index, id, isNamed, texts]) =>
      [
        { index, id, function: { name: isNamed ? "read" : undefined } },
        ...texts.map((one) => ({ index, function: { arguments: one } })),
      ].map((part) => chunk({ tool_calls: [part] })),
    );
  let shortened = 0;
  fc.assert(
    fc.property(
      fc.array(run, { maxLength: 3 }),
      fc.constantFrom("tool_calls", "length", null),
      (runs, reason) => {
        const events = [...runs.flat(), chunk({}, reason)];
        const fewer = chatWire.shorten(events);
        if (fewer.length < events.length) shortened++;
        expect(callsOfReply(chatWire.format, fewer)).toEqual(callsOfReply(chatWire.format, events));
      },
    ),
    RUNS,
  );
  expect(shortened).toBeGreaterThan(500);
});
