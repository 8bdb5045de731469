import { describe, expect, test } from "vitest";
import { prepareParsedToolInput, prepareToolInput } from "../../src/core";

import { BOOLEAN, INTEGER, listOf, object, ran, STRING, told } from "./calls";

describe("text that is not JSON", () => {
  const schema = object({
    path: STRING,
    content: STRING,
    limit: INTEGER,
    all: BOOLEAN,
    at: listOf(BOOLEAN),
  });
  test.each([
    [
      String.raw`{"path":"C:\users\me","content":"a\nb"}`,
      { path: "C:\\users\\me", content: "a\nb" },
    ],
    ['<tool_call>{"path":"a<|x|>b"}</tool_call>', { path: "a<|x|>b" }],
    ['{"path":"a"}\n``` كتاب', { path: "a" }],
    ['{path: "a", "limit: 5}', { path: "a", limit: 5 }],
    ['"path":"a"}', { path: "a" }],
    ['{{"path":"a"}}', { path: "a" }],
    ['{"path":"None", "all":False, "limit":None}', { path: "None", all: false }],
    ['{"at":"[True, False]"}', { at: [true, false] }],
  ])("%j has one reading", (sent, meant) => expect(ran(schema, sent)).toStrictEqual(meant));

  test.each([
    String.raw`{"path":"C:\Users\new"}`,
    String.raw`{"content":"C:\Users","path":"src\new.ts"}`,
    String.raw`{"path":"my\_file"}`,
    String.raw`{"content":"caf\u00e"}`,
    String.raw`{"content":"it\'s"}`,
    '{"limit":1<|x|>0}',
    '{"path":"a"<|tool_call_end|>',
    '{"path":"a"} --dry-run',
    '{"path":"a"}<parameter=limit>5</parameter>',
    '{"path":"a"},',
    '{"path":"a", other":5}',
    '"other":"a"',
    '"path":"a","at":[true',
    '{"{"other":"a"}',
  ])("%j has none", (sent) => expect(told(schema, sent)).toContain("are not valid JSON"));

  test("for a bad escape is answered with a word on backslashes, and only then", () => {
    expect(told(schema, String.raw`{"path":"D:\work\new"}`).split("\n")[2]).toBe(
      String.raw`A backslash there starts no JSON escape. Write each backslash that you mean twice, as in "C:\\new\\a.txt", and put none before an apostrophe.`,
    );
    for (const sent of [String.raw`{"path":"a\\" x}`, '{"path":"a\\']) {
      expect(told(schema, sent)).not.toContain("backslash");
    }
  });
});

test.each([{ truncated: true }, { cutOff: "token-limit" }])(
  "%j refuses a call however whole it looks",
  (options) => {
    const tool = { name: "t", inputSchema: {} };
    expect(prepareToolInput(tool, '{"a":1}', options).reason).toBe("truncated");
    for (const profile of ["default", "standard"]) {
      expect(prepareParsedToolInput(tool, { a: 1 }, { ...options, profile }).reason).toBe(
        "truncated",
      );
    }
  },
);
