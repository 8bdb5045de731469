import { describe, expect, test } from "vitest";
import { importLogs } from "../src/check/logs/importLogs";
import { Project } from "../src/project/project";
import { findFiles } from "../src/project/sources";
import { disk } from "../src/project/workspace";
import { ALL_APIS } from "./proxy/apis";
import { runNames, scratch } from "./support/scratch";
import { outlineOf, stepsOf } from "./support/steps";
import { LOG_SHAPES, startAgent } from "./support/traffic";

// A conversation is the same whether it was watched live or is imported, from a log of any shape.

const reads = (path, more) => ({ calls: [["read", JSON.stringify({ path })]], ...more });
const BAD = { calls: [["read", "{}"]], fails: true };
const DONE = { text: "Done." };
const BROKEN = { text: "Let me see what is there.", breaksAt: "t is th" };
const IN_TEXT = { text: '<tool_call>{"name":"read","arguments":{"path":"a"}}</tool_call>' };
const isStream = (_api, stream) => stream;
const isResponses = (api) => api === "responses";
const onlyNew = (request, previous) => request.input.slice(previous?.length);

/** A string is what the user says. `shape` is how the agent writes its requests. */
const CASES = {
  "a refusal, an error and a cut-off": {
    steps: [BAD, { status: 503 }, reads("a"), { text: "Long", cutOff: true }, "Go on.", DONE],
    is: "user read read:failed error read read:ok assistant user assistant",
  },
  "a reply that the token limit left empty": {
    steps: [reads("a"), { cutOff: true }],
    is: "user read read:ok assistant",
  },
  "a call in the text, which the agent took for words": {
    steps: [reads("a"), IN_TEXT, "Use the tool.", reads("b"), DONE],
    is: "user read read:ok read user read read:ok assistant",
  },
  "an error in a stream": {
    when: isStream,
    steps: [reads("a"), { ...BROKEN, fails: true }, reads("b"), DONE],
    is: "user read read:ok assistant error read read:ok assistant",
  },
  "an error that opens a stream": {
    when: isStream,
    steps: [reads("a"), { ...BROKEN, breaksAt: "Let me", fails: true }, reads("b"), DONE],
    is: "user read read:ok error read read:ok assistant",
  },
  "a stream that breaks off, and is asked for again": {
    when: isStream,
    steps: [reads("a"), BROKEN, reads("b"), DONE],
    is: "user read read:ok assistant aborted read read:ok assistant",
  },
  "a stream that the user stops in a call": {
    when: (api, stream) => stream && !["gemini", "ollama"].includes(api),
    steps: [reads("a"), reads("long/zz", { breaksAt: "zz" }), "No, b.", reads("b"), DONE],
    is: "user read read:ok read aborted user read read:ok assistant",
  },
  "a loop under a window that slides": {
    steps: [...Array(5).fill(reads("a", { fails: true, sameId: true })), DONE],
    shape(request) {
      const key = ["messages", "input", "contents"].find((name) => request[name]);
      const [opening, ...rest] = request[key];
      return { ...request, [key]: [opening, ...rest.slice(-4)] };
    },
    is: `user ${"read read:failed ".repeat(2)}read compaction read:failed ${"read read:failed ".repeat(2)}assistant`,
  },
  "a name that the agent quotes in another case": {
    steps: [{ calls: [["Read", '{"path":"a"}']], sameId: true }, reads("b"), DONE],
    shape: (request) => JSON.parse(JSON.stringify(request).replaceAll('"Read"', '"read"')),
    is: "user read read:ok read read:ok assistant",
  },
  "replies that the server keeps": {
    when: isResponses,
    steps: [BAD, { status: 503 }, reads("a"), DONE],
    shape: (request, previous) => ({
      ...request,
      input: previous ? onlyNew(request, previous) : request.input[0].content,
      previous_response_id: previous?.id,
    }),
    is: "user read read:failed error read read:ok assistant",
  },
  "a loop of calls that all go on from one reply that the server keeps": {
    when: isResponses,
    steps: [DONE, "Now read.", BAD, reads("a"), DONE],
    shape: (request, previous) =>
      previous
        ? { ...request, input: request.input.slice(2), previous_response_id: "r0" }
        : request,
    is: "user assistant user read read:failed read read:ok assistant",
  },
  "a conversation that the server keeps": {
    when: isResponses,
    steps: [BAD, reads("a"), DONE, "Thanks.", DONE],
    shape: (request, previous) => ({
      ...request,
      input: onlyNew(request, previous),
      conversation: "conv_1",
    }),
    is: "user read read:failed read read:ok assistant user assistant",
  },
  "a whole history beside a conversation's name": {
    steps: [BAD, reads("a"), DONE],
    shape: (request) => ({ ...request, conversation: "ours" }),
    is: "user read read:failed read read:ok assistant",
  },
  "references to items that the server keeps": {
    when: isResponses,
    steps: [{ text: "Sure?" }, "Yes.", BAD, { text: "Again?" }, "Yes.", reads("a"), DONE],
    shape: (request) => ({
      ...request,
      input: request.input.map((item) =>
        item.id ? { type: "item_reference", id: item.id } : item,
      ),
    }),
    is: "user assistant user read read:failed assistant user read read:ok assistant",
  },
};

function summaryOf(run) {
  const replies = stepsOf(run).filter(({ type }) => type === "assistant");
  return {
    outline: outlineOf(run).map((line) => line.replace(/succeeded|answered/g, "ok")),
    cutOffs: replies.map(({ cutOff }) => cutOff),
    tokens: replies.map(({ tokens }) => tokens),
  };
}

describe.each(Object.keys(ALL_APIS))("%s", (api) => {
  describe.each([false, true])("streamed: %s", (stream) => {
    const cases = Object.entries(CASES).filter(([, { when }]) => when?.(api, stream) ?? true);
    test.each(cases)("%s", async (name, { steps, shape, is }) => {
      const folder = scratch();
      const agent = startAgent(api, stream, folder.path("live"));
      const conversation = agent.talk(name, shape);
      for (const step of steps)
        await (typeof step === "string" ? conversation.say(step) : conversation.turn(step));
      await agent.close();
      const live = summaryOf(folder.path(`live/${runNames(folder.path("live"))[0]}`));
      expect(live.outline).toEqual([is]);

      for (const [file, write] of Object.entries(LOG_SHAPES)) {
        const sources = await findFiles([folder.write(file, write(agent.exchanges))]);
        const runsFolder = folder.path(`of-${file}`);
        const { folder: run, problems } = await importLogs(new Project(disk), sources, {
          runsFolder,
        });
        expect
          .soft({ problems, ...(run && summaryOf(run)) }, file)
          .toEqual({ problems: [], ...live });
      }
    });
  });
});
