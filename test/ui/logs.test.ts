import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { lines, scratch } from "../support/scratch";
import { chatReply, chatRequest, RUN_BASH } from "../support/shapes";
import { openWorkbench } from "./workbench";

const poll = (read) => expect.poll(read, { timeout: 30_000 });
const json = JSON.stringify;
const SENT = '{"command":"ls","timeout_ms":null}';

const attributes = Object.entries({
  "gen_ai.operation.name": "chat",
  "gen_ai.request.model": "glm",
  "gen_ai.output.messages": json([
    { parts: [{ type: "tool_call", name: "run_bash", arguments: SENT }] },
  ]),
  "gen_ai.tool.definitions": json([{ name: "run_bash", parameters: RUN_BASH.inputSchema }]),
}).map(([key, stringValue]) => ({ key, value: { stringValue } }));
const exchange = (sent) => ({ got: json(chatReply(sent)), sent: json(chatRequest()) });

test("an import's long message begins with its warning, and is whole", async () => {
  const name = `${"long-".repeat(44)}log.jsonl`;
  const unknown = {
    role: "assistant",
    content: [{ type: "tool_use", id: "t", name: "x", input: {} }],
  };
  const folder = scratch({ [name]: `${lines(exchange("{}"), unknown)}{"got": ]\n${lines({})}` });
  const ui = await openWorkbench({ folder: folder.root });
  await ui.menu(name, "Import Log as Run");
  const said = await ui.toast("Checked").locator(".notification-list-item-message").innerText();
  expect(said.length).toBeGreaterThan(500);
  expect(said).toMatch(/^long-.*Checked 1 call.*for an MCP server\.$/s);
});

test("spans and bodies in strings are marked at the field, and a packed log is imported", async () => {
  const folder = scratch({
    ".vscode/settings.json": { "editor.wordWrap": "on" },
    "gateway.jsonl": lines(exchange(SENT)),
    "spans.json": { resourceSpans: [{ scopeSpans: [{ spans: [{ attributes }] }] }] },
    "older.jsonl.1.gz": gzipSync(lines(exchange("{}"), exchange(SENT))),
  });
  const ui = await openWorkbench({ folder: folder.root });

  await ui.menu("older.jsonl.1.gz", "Import Log as Run");
  await ui.toast("Checked 2 calls").waitFor();
  expect(await ui.row("import-older").innerText()).not.toContain("jsonl");
  await ui.screenshot("log-packed");

  for (const name of ["gateway.jsonl", "spans.json"]) {
    await ui.openFile(name);
    await ui.visible(".squiggly-warning").waitFor();
    expect(await (await ui.hover(":null")).innerText()).toMatch(
      /null-for-optional.*The tool gets/s,
    );
    await ui.screenshot(`log-${name}`);
    await ui.page.keyboard.press("Escape");
  }

  await ui.quickFix(":null", "Save as Fixture");
  await ui.page.getByRole("button", { name: "Write tools.json" }).click();
  await poll(() => folder.json("check", "test/toolmend").summary).toMatchObject({ repaired: 1 });

  await ui.visible(".tab", "gateway.jsonl").click();
  folder.write("gateway.jsonl", lines(exchange("{}")));
  await ui.visible(".squiggly-error").waitFor();
  await ui.lens("Preview Retry Message").waitFor();

  // A click in an editor that lacks the focus opens its menu before the server hears of it.
  await ui.command("View: New Editor Group to the Right");
  await ui.command("File: New Untitled Text File");
  await ui.visible(".statusbar-item", "1 call").waitFor({ state: "hidden" });
  await ui.atText("got", "click", { button: "right" });
  await ui.page.getByRole("menuitem", { name: "Toolmend" }).hover();
  await ui.page.getByRole("menuitem", { name: "Save as Fixture" }).waitFor();
});
