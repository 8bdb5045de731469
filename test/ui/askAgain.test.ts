import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { APIS } from "../proxy/apis";
import { serve } from "../support/proxy";
import { lines, runNames, scratch } from "../support/scratch";
import { asked, choose, typeEndpoint } from "./questions";
import { openWorkbench } from "./workbench";

const KEY = "sk-0123456789";
const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const request = (content) => ({
  model: "glm",
  messages: [{ role: "user", content }],
  tools: [{ type: "function", function: { name: "read", description: "Reads.", parameters } }],
});
const replyTo = (body, turn) =>
  APIS.chat.write(
    { calls: [["read", /REWORDED|kimi/.test(body) ? '{"path":"a"}' : '{"where":"a"}']] },
    turn,
  );

const dialog = (ui) => ui.visible(".monaco-dialog-box", "Send");
const press = (place, name) => place.getByRole("button", { name, exact: true }).click();

async function type(ui, question, text) {
  await asked(ui, question);
  await ui.page.keyboard.insertText(text);
  await ui.page.keyboard.press("Enter");
}

const askAgain = (ui, row) => ui.menu(row, "Ask the Model Again");

test("a recorded failure is asked again with a reworded tool, then cancelled halfway", async () => {
  let answers = Infinity;
  const upstream = await serve(
    (reply, turn, { body }) => answers-- > 0 && reply.end(replyTo(body, turn)),
  );
  const folder = scratch();
  const runs = () => runNames(folder.path(".local/runs"));
  const ui = await openWorkbench({ folder: folder.root }, { recordText: "ask" });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.command("Record an Agent");
  await typeEndpoint(ui, upstream.url);
  await asked(ui, "malformed");
  await choose(ui, "Only watch");
  await asked(ui, "hold the messages");
  await ui.screenshot("record-keep-text");
  await choose(ui, "Keep the text");
  await choose(ui, "opencode");
  const [url] = /http:\/\/127[^"]+/.exec(await ui.visible(".view-line", "baseURL").innerText());
  for (const task of ["one", "two"]) {
    await (
      await fetch(`${url}/chat/completions`, {
        method: "POST",
        body: JSON.stringify(request(task)),
      })
    ).text();
  }
  await ui.command("Stop Recording");
  await ui.toast("has stopped").waitFor();
  await ui.row("proxy-").locator(".codicon-play-circle").waitFor();
  await ui.command("Clear All Notifications");
  upstream.requests.length = 0;

  await askAgain(ui, "1 × would be refused");
  await asked(ui, "1 request led");
  await ui.screenshot("ask-again-what");
  await choose(ui, "The tool definitions");
  await choose(ui, "Edit a copy");
  await ui.visible(".statusbar-item", "Continue asking").click();
  await ui.toast("change no request").waitFor();
  await ui.command("Clear All Notifications");
  await ui.command("Revert and Close Editor");
  await askAgain(ui, "1 × would be refused");
  await choose(ui, "The tool definitions");
  await choose(ui, "Edit a copy");
  await ui.lens("Reword these").waitFor();
  await ui.visible(".view-line span span", "Reads").dblclick();
  await ui.page.keyboard.type("REWORDED");
  await ui.visible(".view-line", "REWORDED").waitFor();
  await ui.screenshot("ask-again-edit");
  await ui.lens("Reword these").click();
  await choose(ui, upstream.url);
  await type(ui, "API key", KEY);
  await choose(ui, "30 samples");
  await dialog(ui).waitFor();
  await ui.screenshot("ask-again-confirm");
  await press(dialog(ui), "Cancel");
  expect([upstream.requests, runs().length]).toEqual([[], 1]);
  await ui.screenshot("ask-again-declined");
  expect(await ui.toast(/./).count()).toBe(0);

  await askAgain(ui, "1 × would be refused");
  await choose(ui, "The tool definitions");
  await choose(ui, "Untitled-1");
  await choose(ui, upstream.url);
  await choose(ui, "30 samples");
  await press(dialog(ui), "Send");
  await ui.report().getByText("Better: more replies with only valid calls").waitFor();
  await ui.screenshot("ask-again-compared");
  expect(
    upstream.requests.map(({ headers, body }) => [
      headers.authorization,
      JSON.parse(body).messages,
    ]),
  ).toEqual(Array(60).fill([`Bearer ${KEY}`, request("one").messages]));

  answers = 3;
  await ui.command("Ask the Model Again");
  await choose(ui, "proxy-");
  await asked(ui, "2 requests led");
  await choose(ui, "Nothing");
  await choose(ui, upstream.url);
  await choose(ui, /^5 samples/);
  await press(dialog(ui), "Send");
  await press(ui.toast("3 of 10"), "Cancel");
  await ui.row("7 not answered").waitFor();
  await ui.report().getByText("Not all were answered").waitFor();
  await ui.screenshot("ask-again-cancelled");
});

test("an imported log goes to another model in Restricted Mode, and a wrong key is asked for again", async () => {
  const upstream = await serve((reply, turn, { body, headers }) =>
    headers.authorization === `Bearer ${KEY}`
      ? reply.end(replyTo(body, turn))
      : reply.writeHead(400).end('{"error":{"message":"API key not valid"}}'),
  );
  const logged = ["one", "two"].map((task, at) => ({
    request: request(task),
    response: JSON.parse(replyTo("", at)),
  }));
  const folder = scratch({ "logs/my [log].jsonl": lines(...logged) });
  folder.toolmend("import", "logs");
  const ui = await openWorkbench({ folder: folder.root }, { trusted: false });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.openRow("2 × would be refused", "2 of 2");
  const askWith = async (key) => {
    await askAgain(ui, "2 of 2");
    await choose(ui, "The model");
    await typeEndpoint(ui, `${upstream.url}/`);
    await type(ui, "API key", key);
    await type(ui, "Model", "kimi");
    await choose(ui, /^5 samples/);
    await press(dialog(ui), "Send");
  };
  await askWith("sk-wrong");
  await ui.toast("rejects the key").waitFor();
  await ui.screenshot("ask-again-rejected");
  await ui.command("Clear All Notifications");
  await askWith(KEY);
  await ui.report().getByText("Better:").waitFor();
  await ui.screenshot("ask-again-models");
  expect(
    new Set(upstream.requests.map(({ body }) => JSON.parse(body).messages[0].content)),
  ).toEqual(new Set(["two"]));

  await ui.command("Forget an API Key");
  await choose(ui, upstream.url);
  await ui.toast("is forgotten").waitFor();
  folder.write("logs/my [log].jsonl", "");
  await askAgain(ui, "2 of 2");
  await ui.toast("holds no whole request").waitFor();
});

test("a tool is asked about, and runs are deleted under it", async () => {
  const held = [];
  let isHolding = false;
  const upstream = await serve((reply, turn, { body }) => {
    const answer = () => reply.end(replyTo(body, turn));
    if (isHolding) held.push(answer);
    else answer();
  });
  const logged = ["one", "two"].map((task, at) => ({
    request: request(task),
    response: JSON.parse(replyTo("", at)),
  }));
  const folder = scratch({ "log.jsonl": lines(...logged) });
  folder.toolmend("import", "log.jsonl");
  const remove = (pattern) => {
    for (const name of runNames(folder.path(".local/runs")).filter((run) => pattern.test(run)))
      rmSync(folder.path(`.local/runs/${name}`), { recursive: true });
  };
  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.row("read").waitFor();
  await ui.viewAction("Group Runs By");
  await choose(ui, /^Tool.*across/);
  await ui.row(/^read\s*2 refused/).waitFor();

  isHolding = true;
  await askAgain(ui, /^read\s*\d+ refused/);
  await asked(ui, "2 requests led");
  await choose(ui, "Nothing");
  await typeEndpoint(ui, upstream.url);
  await type(ui, "API key", "");
  await choose(ui, /^5 samples/);
  await press(dialog(ui), "Send");
  await ui.toast("0 of 10").waitFor();
  await expect.poll(() => held.length).toBe(4);
  remove(/^replay/);
  isHolding = false;
  for (const answer of held) answer();
  await ui.toast("Cannot write").waitFor();
  await ui.screenshot("ask-again-deleted");
  expect(upstream.requests).toHaveLength(4);
  await ui.command("Clear All Notifications");

  await askAgain(ui, /^read\s*\d+ refused/);
  await choose(ui, "The model");
  remove(/^import/);
  await choose(ui, upstream.url);
  await type(ui, "Model", "kimi");
  await choose(ui, /^15 samples/);
  await press(dialog(ui), "Send");
  await ui.report().getByText("Better:").waitFor();
  await ui.screenshot("ask-again-tool");

  await askAgain(ui, /^read\s*\d+ refused/);
  await ui.toast("holds replies that were asked for again").waitFor();
});
