import { expect, test } from "vitest";
import { APIS } from "../proxy/apis";
import { serve } from "../support/proxy";
import { lines, scratch } from "../support/scratch";
import { INPUT, pi, WRITE } from "../support/sessions";
import { chatTool } from "../support/shapes";
import { asked, choose, typeEndpoint } from "./questions";
import { openWorkbench } from "./workbench";

test("calls that the user stopped are aborted in the tree and the report, with no advice", async () => {
  const stopped = ["a", "b"].map((id) => pi.reply([pi.call(id, "write", INPUT)], "aborted"));
  const folder = scratch({ "session.jsonl": lines(...stopped) });
  folder.toolmend("import", "session.jsonl");
  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.openRow("2 × would be refused", "aborted");
  await ui.command("Toolmend: Show Report");
  await ui.report().getByText("the user or a dropped connection ended the turn").first().waitFor();
  await ui.screenshot("aborted");
  expect(await ui.report().locator("main").innerText()).not.toMatch(/truncated|token limit/);
  expect(await ui.row("What to change").count()).toBe(0);
});

test("a comparison leaves out what one side rejected, and again when it is cancelled", async () => {
  const replyOf = (input, turn) => APIS.chat.write({ calls: [["write", input]] }, turn);
  let answers = Infinity;
  const upstream = await serve((reply, turn, { body }) => {
    if (answers-- <= 0) return;
    if (body.includes("easy")) reply.end(replyOf(JSON.stringify(INPUT), turn));
    else if (body.includes("kimi")) reply.writeHead(400).end('{"error":"Too long"}');
    else reply.end(replyOf("{}", turn));
  });
  const logged = ["easy", "hard"].map((content, at) => ({
    request: { model: "glm", messages: [{ role: "user", content }], tools: [chatTool(WRITE)] },
    response: JSON.parse(replyOf("{}", at)),
  }));
  const folder = scratch({ "log.jsonl": lines(...logged) });
  folder.toolmend("import", "log.jsonl");
  const ui = await openWorkbench({ folder: folder.root });
  const type = async (question, text) => {
    await asked(ui, question);
    await ui.page.keyboard.insertText(text);
    await ui.page.keyboard.press("Enter");
  };
  const press = (place, name) => place.getByRole("button", { name, exact: true }).click();
  const send = async () => {
    await type("Model", "kimi");
    await choose(ui, /^15 samples/);
    await press(ui.visible(".monaco-dialog-box", "Send"), "Send");
  };
  await ui.showRuns();
  await ui.widenSideBar();

  await ui.menu("2 × would be refused", "Ask the Model Again");
  await choose(ui, "The model");
  await typeEndpoint(ui, upstream.url);
  await type("API key", "");
  await send();
  await ui.report().getByText("15 requests that both sides answered. Left out: 15 of 30").waitFor();
  await ui.toast("15 failed").waitFor();
  await ui.screenshot("ask-again-left-out");
  expect(await ui.report().locator("main").innerText()).not.toMatch(/better/i);
  await ui.command("Clear All Notifications");

  answers = 1;
  await ui.command("Ask the Model Again");
  await choose(ui, "import-");
  await choose(ui, "The model");
  await choose(ui, upstream.url);
  await send();
  await press(ui.toast("1 of 60"), "Cancel");
  await ui.report().getByText("Nothing to compare").waitFor();
  await ui.screenshot("ask-again-unpaired");
});
