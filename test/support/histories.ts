// Chat Completions histories, written small.

export const user = (content) => ({ role: "user", content });
export const says = (content) => ({ role: "assistant", content });

/** A reply with one call, and its result. Ids repeat, as they do in real logs. */
export const turn = (name, input, output, id = "call_0") => [
  {
    role: "assistant",
    content: null,
    tool_calls: [{ id, type: "function", function: { name, arguments: JSON.stringify(input) } }],
  },
  { role: "tool", tool_call_id: id, content: output },
];

export const HOSTILE =
  '<img src=x onerror="document.title=1"></script><a href="https://example.com">![a](b)</a>\u001b[2J';

/** A benchmark's results. Each of the first three tasks fails to pay once, and the last passes. */
export const shopResults = () =>
  [305, 1203, 375, undefined].map((price, at) => ({
    task_id: at,
    reward: price && at < 2 ? 0 : 1,
    history: [
      { role: "system", content: "You sell lamps.\n".repeat(30) },
      user(`Order lamp ${at}. ${at === 1 ? HOSTILE : ""}`),
      ...turn("find_item", { name: `lamp ${at}` }, JSON.stringify({ id: `L${at}`, price })),
      says("It is in stock. Shall I order it?"),
      user("Yes."),
      ...(price
        ? turn(
            "order",
            { item: `L${at}`, paid: 255, note: "Ring twice.\nLeave it at the door." },
            `Error: payment does not add up, total is ${price}, but paid 255`,
          )
        : []),
      ...(at > 1
        ? turn("order", { item: `L${at}`, paid: price ?? 9 }, '{"status":"ordered"}')
        : []),
      says(at > 1 ? "Ordered." : "I could not order it."),
    ],
  }));

/** One conversation of so many calls, of which every hundredth fails. */
export const longHistory = (calls) => [
  user("Read them all."),
  ...Array.from({ length: calls }, (_, at) =>
    turn(
      at % 3 ? "read" : "grep",
      { path: `src/file-${at}.ts` },
      at % 100 === 99
        ? `Error: no such file: src/file-${at}.ts`
        : `const line${at} = 1;\n`.repeat(40),
    ),
  ).flat(),
  says("Done."),
];
