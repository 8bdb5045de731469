import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { endpoint, step } from "../support/loops";
import { CLI, scratch } from "../support/scratch";
import { environment } from "./environment";
import { python } from "./tracing/programs";

const NOTES = { path: "notes.md", content: "# Notes" };

describe.each(["pydantic-ai", "LangGraph", "Agents SDK"])(
  "with no retries left, %s",
  (framework) => {
    test.each([
      ["does not parse", step("write_file", '{"path":"notes.md","content":oops}')],
      ["stops short", step("write_file", '{"path":"notes.md","content":"# No')],
      ["meets the token limit", step("write_file", '{"path":"notes.md","content":"# No', "length")],
    ])("goes on after a call that %s, and never runs it", async (_fault, broken) => {
      // The endpoint rejects a history whose arguments do not parse.
      const { url, requests } = await endpoint([broken, broken, broken, step("write_file", NOTES)]);
      const agent = python("frameworks.py", framework).command;
      const { stdout } = await promisify(execFile)(
        process.execPath,
        [CLI, "proxy", "--upstream", url, "--", ...agent],
        { cwd: scratch().root, env: { ...environment, OPENAI_API_KEY: "none" }, timeout: 120_000 },
      );
      // The Agents SDK requires `mode` too, and its default costs no retry.
      expect(JSON.parse(stdout)).toEqual({ got: [{ ...NOTES, mode: "w" }], text: "Done." });
      expect(requests).toHaveLength(5);
    });
  },
);
