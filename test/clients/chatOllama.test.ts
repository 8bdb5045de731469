import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ALL_APIS } from "../proxy/apis";
import { serve } from "../support/proxy";
import { CLI, scratch } from "../support/scratch";
import { environment } from "./environment";
import { python } from "./tracing/programs";

test("LangChain's ChatOllama gets a repaired call, a retried one and one from the text", async () => {
  const steps = [
    { calls: [["grep", '{"globs":"a"}']] },
    { calls: [["grep", "{}"]] },
    { calls: [["grep", '{"globs":["b"]}']] },
    { text: '<tool_call>{"name":"grep","arguments":{"globs":["c"]}}</tool_call>' },
    { text: "Done." },
  ];
  const upstream = await serve((response, turn) =>
    response.end(ALL_APIS.ollama.write(steps[turn], turn, true)),
  );
  const folder = scratch();
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [
      CLI,
      "proxy",
      "--upstream",
      upstream.url,
      "--api=ollama",
      "--",
      ...python("chat_ollama.py").command,
    ],
    { cwd: folder.root, env: environment },
  );
  expect(JSON.parse(stdout)).toEqual({ got: [["a"], ["b"], ["c"]], text: "Done." });
  expect(upstream.requests.map(({ url }) => url)).toEqual(Array(5).fill("/api/chat"));
  expect(folder.toolmend("stats").stdout).toContain("1 conversation, 4 calls");
});
