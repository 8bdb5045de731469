import { GoogleGenAI } from "@google/genai";
import { describe, expect, test } from "vitest";
import { serve, startProxy } from "../support/proxy";
import { fail } from "../support/rejections";
import { outlineOf, stepsOf } from "../support/steps";

const globs = { type: "ARRAY", items: { type: "STRING" } };
const parameters = { type: "OBJECT", properties: { globs }, required: ["globs"] };
const tools = [{ functionDeclarations: [{ name: "grep", parameters }] }];
const NO_SIGNATURE = "skip_thought_signature_validator";

const call = (args, thoughtSignature) => ({
  functionCall: { name: "grep", args },
  thoughtSignature,
});
const result = (response) => ({ functionResponse: { name: "grep", response } });
const chunk = (parts, finishReason, more) => ({
  candidates: [{ content: { role: "model", parts }, finishReason, ...more }],
});
const ending = (...parts) => [...parts.map((part) => chunk([part])), chunk([{ text: "" }], "STOP")];
const rejection = (message) => ({
  status: 400,
  body: { error: { code: 400, message, status: "INVALID_ARGUMENT" } },
});

describe.each([false, true])("streamed: %s", (stream) => {
  /** Each answer is a rejection, or a reply's chunks. */
  async function through(...answers) {
    const upstream = await serve((response, turn) => {
      const chunks = answers[turn];
      if (chunks.status) return fail(response, chunks);
      const parts = chunks.flatMap(({ candidates }) => candidates[0].content.parts);
      const whole = {
        candidates: [{ ...chunks.at(-1).candidates[0], content: { role: "model", parts } }],
      };
      const events = chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\r\n\r\n`);
      response.end(stream ? events.join("") : JSON.stringify(whole));
    });
    const proxy = await startProxy(new URL(upstream.url).origin);
    const { chats } = new GoogleGenAI({ apiKey: "key", httpOptions: { baseUrl: proxy.url } });
    let chat;
    return {
      proxy,
      sent: (turn) => JSON.parse(upstream.requests[turn].body),
      /** Gives the parts that the SDK keeps in its history. */
      async say(message, history, config = { tools }) {
        chat ??= chats.create({ model: "gemini-3-flash", config, history });
        const before = chat.getHistory(true).length;
        if (stream) for await (const _chunk of await chat.sendMessageStream({ message }));
        else await chat.sendMessage({ message });
        return chat
          .getHistory()
          .slice(before + 1)
          .flatMap(({ parts }) => parts)
          .filter(({ text }) => text !== "");
      },
    };
  }

  test("a repaired call keeps its signature and gains no id, and its result is paired with it", async () => {
    const { say, proxy } = await through(
      ending(call({ globs: "a" }, "one")),
      ending({ text: "No." }),
    );
    expect(await say("go")).toEqual([call({ globs: ["a"] }, "one")]);
    await say(result({ error: "no such folder" }));
    await proxy.stop();
    expect(outlineOf(proxy.run)).toEqual(["user grep grep:failed assistant"]);
    expect(proxy.events()[0].detail).toContain("model=gemini-3-flash");
  });

  test("a retry sends the first signature back, and the agent gets the second", async () => {
    const thought = { text: "Hm.", thought: true, thoughtSignature: "zero" };
    const { say, sent } = await through(
      ending(thought, call({}, "one"), call({ globs: ["b"] })),
      ending(call({ globs: ["a"] }, "two")),
    );
    const parts = await say("go");
    expect(parts.filter(({ functionCall }) => functionCall)).toEqual([
      call({ globs: ["a"] }, "two"),
      call({ globs: ["b"] }),
    ]);
    expect(parts[0]).toEqual(thought);
    expect(sent(1).contents.slice(1)).toEqual([
      { role: "model", parts: [thought, call({}, "one"), call({ globs: ["b"] })] },
      {
        role: "user",
        parts: [
          result({ error: expect.stringContaining("globs") }),
          result({ output: expect.stringContaining("will run") }),
        ],
      },
    ]);
  });

  test("a valid call that outlasts the signed one before it is marked as unsigned", async () => {
    const { say } = await through(
      ending(call({}, "one"), call({ globs: ["b"] })),
      ending({ text: "The other will do." }),
    );
    const calls = (await say("go")).filter(({ functionCall }) => functionCall);
    expect(calls).toEqual([call({ globs: ["b"] }, NO_SIGNATURE)]);
  });

  test("a call that Gemini could not parse is asked for again", async () => {
    const finishMessage = "Malformed function call: print(default_api.grep(globs=['a'";
    const { say, sent } = await through(
      [chunk([], "MALFORMED_FUNCTION_CALL", { finishMessage })],
      ending(call({ globs: ["a"] }, "two")),
    );
    expect(await say("go")).toEqual([call({ globs: ["a"] }, "two")]);
    expect(sent(1).contents[1].parts).toEqual([call({}, NO_SIGNATURE)]);
  });

  test("a call in the text is marked as unsigned", async () => {
    const text = '<tool_call>{"name":"grep","arguments":{\n"globs":["a"]}}</tool_call>';
    const { say } = await through(ending({ text }));
    expect(await say("go")).toEqual([call({ globs: ["a"] }, NO_SIGNATURE)]);
  });

  const asked = { role: "user", parts: [{ text: "go" }] };
  const [a, b] = [{ globs: ["a"] }, { globs: ["b"] }];
  test.each([
    [
      "Function call is missing a thought_signature in functionCall parts.",
      [call(a), call(b)],
      [result({}), result({})],
      [
        [call(a, NO_SIGNATURE), call(b)],
        [result({}), result({})],
      ],
    ],
    [
      "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
      [call(a, "one"), call(b)],
      [result({})],
      [
        [call(a, "one"), call(b)],
        [result({}), result({ error: expect.stringContaining("No result") })],
      ],
    ],
  ])("a history is mended after: %s", async (message, calls, results, mended) => {
    const { say, sent, proxy } = await through(rejection(message), ending({ text: "Done." }));
    expect(await say(results, [asked, { role: "model", parts: calls }])).toEqual([
      { text: "Done." },
    ]);
    expect(
      sent(1)
        .contents.slice(1)
        .map(({ parts }) => parts),
    ).toEqual(mended);
    await proxy.stop();
    const error = stepsOf(proxy.run).find(({ type }) => type === "error");
    expect(error.detail).toMatch(/^contents\[1\]\.parts\[\d\] \(grep\): This call has no/);
  });

  test("a result with no call is kept whole, with its image", async () => {
    const image = { inlineData: { mimeType: "image/png", data: "SU1H" } };
    const orphan = { name: "grep", response: { text: "hello", rows: [1] }, parts: [image] };
    const { say, sent } = await through(
      rejection(
        "Please ensure that function response turn comes immediately after a function call.",
      ),
      ending({ text: "Done." }),
    );
    await say([{ functionResponse: orphan }]);
    expect(sent(1).contents[0].parts).toEqual([
      { text: expect.stringContaining('{"text":"hello","rows":[1]}') },
      image,
    ]);
  });

  test("a name is mended wherever the request has it, and the agent gets its own", async () => {
    const name = "7 greps";
    const upstreamCall = { functionCall: { name: "", args: a } };
    const answers = [
      rejection(
        "* GenerateContentRequest.tools[0].function_declarations[0].name: Invalid function name.",
      ),
      ending(upstreamCall),
    ];
    const { say, sent } = await through(...answers);
    Object.defineProperty(upstreamCall.functionCall, "name", {
      get: () => sent(1).tools[0].functionDeclarations[0].name,
    });
    const config = {
      tools: [{ functionDeclarations: [{ name, parameters }] }],
      toolConfig: { functionCallingConfig: { mode: "ANY", allowedFunctionNames: [name] } },
    };
    expect(await say("go", [], config)).toEqual([{ functionCall: { name, args: a } }]);
    expect(sent(1).toolConfig.functionCallingConfig.allowedFunctionNames).toEqual([
      expect.stringMatching(/^_7_greps_\w{6}$/),
    ]);
  });
});

test("a stream that is one long list passes as it is, and is counted as unchecked", async () => {
  const body = JSON.stringify(ending(call({ globs: "a" })));
  const upstream = await serve((response) => response.end(body));
  const proxy = await startProxy(upstream.url);
  const reply = await fetch(`${proxy.url}/models/g:streamGenerateContent`, {
    method: "POST",
    body: JSON.stringify({ contents: [], tools }),
  });
  expect(await reply.text()).toBe(body);
  expect((await proxy.stop()).stderr).toContain("1 unchecked");
});
