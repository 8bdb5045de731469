import { execFile } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { APIS } from "../proxy/apis";
import { ROOT } from "../support/cases";
import { serve } from "../support/proxy";
import { answer } from "../support/rejections";
import { CLI, scratch } from "../support/scratch";
import { environment } from "./environment";
import { python } from "./tracing/programs";

const agentWith = (signature) => `from pydantic_ai import Agent, FunctionToolset

toolset = FunctionToolset()


@toolset.tool_plain
def ${signature} -> str:
    return "ok"


if __name__ == "__main__":
    Agent("openai-chat:glm", toolsets=[toolset]).run_sync("go")
`;

test("the manual's pytest lines pass on a pinned run, and fail when a tool of pydantic-ai changes", async () => {
  const [, lines] = /```python\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/gate.md"), "utf8"));
  const folder = scratch({
    "agent.py": agentWith("grep(globs: list[str])"),
    "tests/test_calls.py": lines,
    "bin/toolmend": `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`,
  });
  chmodSync(folder.path("bin/toolmend"), 0o755);
  const env = {
    ...environment,
    OPENAI_API_KEY: "none",
    PYTHONDONTWRITEBYTECODE: "1",
    PATH: folder.path("bin") + delimiter + process.env.PATH,
  };
  const run = (...[command, ...args]) =>
    new Promise((resolve) =>
      execFile(command, args, { cwd: folder.root, env }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, output: stdout + stderr }),
      ),
    );
  const [interpreter] = python("").command;
  const pytest = () => run(interpreter, "-m", "pytest");
  const script = [{ calls: [["grep", '{"globs":"a"}']] }, { text: "Done." }];
  const upstream = await serve((response, turn) =>
    answer(response, APIS.chat.write(script[turn], turn, false)),
  );

  expect(
    await run("toolmend", "proxy", "--upstream", upstream.url, "--", interpreter, "agent.py"),
  ).toMatchObject({ status: 0 });
  expect((await run("toolmend", "pin")).output).toContain("Pinned 1 call");
  expect(await pytest()).toMatchObject({ status: 0, output: expect.stringContaining("1 passed") });
  folder.write("agent.py", agentWith("grep(globs: list[str], root: str)"));
  expect(await pytest()).toMatchObject({ status: 1, output: expect.stringContaining("root") });
  folder.write("agent.py", agentWith("search(globs: list[str])"));
  expect(await pytest()).toMatchObject({ status: 1, output: expect.stringContaining("grep") });
});
