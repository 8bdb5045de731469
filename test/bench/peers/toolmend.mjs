import { createDispatcher, openaiChat } from "toolmend/loop";

/** Toolmend as a peer of the others: a case goes through the library as an agent's loop uses it. */
export const toolmend = (settings) => (cases) =>
  Promise.all(cases.map((replyCase) => run(replyCase, settings)));

async function run({ tools, request, reply, chunks }, settings) {
  const ran = [];
  const dispatch = createDispatcher({
    ...settings,
    tools: tools.map((tool) => ({ ...tool, run: (input) => ran.push({ name: tool.name, input }) })),
    recorder: { record() {} },
  });
  const asked = { model: "m", messages: [], tools: openaiChat.definitions(tools), ...request };
  const { calls } = openaiChat.read(asked, reply ?? chunks, settings);
  for (const call of calls) await dispatch(call);
  if (ran.length > 0) return { is: "calls", calls: ran };
  return { is: calls.length > 0 ? "refusal" : "silence" };
}
