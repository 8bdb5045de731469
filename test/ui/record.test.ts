import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { createDispatcher, createRecorder } from "../../src/live";
import { APIS } from "../proxy/apis";
import { serve } from "../support/proxy";
import { runNames, scratch } from "../support/scratch";
import { asked, choose, typeEndpoint } from "./questions";
import { openWorkbench } from "./workbench";

const poll = (read) => expect.poll(read, { timeout: 30_000 });

const GLOBS = {
  type: "object",
  properties: { globs: { type: "array", items: { type: "string" } } },
};
const REQUEST = {
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify({
    model: "scripted",
    messages: [{ role: "user", content: "Find it." }],
    tools: [{ type: "function", function: { name: "grep", parameters: GLOBS } }],
  }),
};
const AGENT = `const reply = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", ${JSON.stringify(REQUEST)});
console.log("got", (await reply.json()).choices[0].message.tool_calls[0].function.arguments);`;

/** Its model always sends a string where a list belongs. */
async function startEndpoint() {
  const call = {
    id: "c",
    type: "function",
    function: { name: "grep", arguments: '{"globs":"a"}' },
  };
  const message = { role: "assistant", content: null, tool_calls: [call] };
  const choices = [{ index: 0, message, finish_reason: "tool_calls" }];
  const server = createServer((request, response) => {
    request.resume();
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({ id: "r", object: "chat.completion", model: "scripted", choices }),
    );
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/v1`;
}

async function argumentsFrom(url) {
  const reply = await fetch(`${url}/chat/completions`, REQUEST);
  return (await reply.json()).choices[0].message.tool_calls[0].function.arguments;
}

const status = (ui) => ui.visible(".statusbar-item", "Recording 127.0.0.1");

async function urlOnPage(ui, key) {
  const line = await ui.visible(".view-line", key).innerText();
  return /http:\/\/127[^"']+/.exec(line)[0];
}

function runsOf(folder) {
  return runNames(folder.path(".local/runs")).map((name) =>
    JSON.parse(folder.read(`.local/runs/${name}/run.json`)),
  );
}

/** The process that the editor started for this test's own endpoint. */
function proxyOf(upstream) {
  const line = execFileSync("ps", ["-ww", "-eo", "pid,args"], { encoding: "utf8" })
    .split("\n")
    .find((row) => row.includes(`proxy --upstream ${upstream} `));
  return line && Number.parseInt(line, 10);
}

test("an agent is repaired from a terminal, then watched, and the proxy ends with the window", async () => {
  const upstream = await startEndpoint();
  const folder = scratch({ "agent.mjs": AGENT });
  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.widenSideBar();
  const begin = () => ui.visible(".welcome-view-content .monaco-button", "Record an Agent").click();
  const cancel = async () => {
    await ui.page.keyboard.press("Escape");
    await ui.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
  };
  await begin();
  await asked(ui, "Which endpoint");
  await ui.screenshot("record-endpoints");
  await cancel();
  await begin();
  await typeEndpoint(ui, `${upstream}?key=secret`);
  await ui.visible(".quick-input-message", "Leave out").waitFor();
  await cancel();
  await begin();
  await typeEndpoint(ui, upstream);
  await asked(ui, "malformed");
  await cancel();
  await begin();
  await typeEndpoint(ui, upstream);
  await choose(ui, "Mends what it can");
  await asked(ui, "Which agent");
  await cancel();
  await ui.page.waitForTimeout(1000);
  expect([proxyOf(upstream), existsSync(folder.path(".local"))]).toEqual([undefined, false]);

  await begin();
  const lookAwayFrom = async (text) => {
    await asked(ui, text);
    await ui.visible(".editor-group-container").click({ position: { x: 200, y: 700 } });
  };
  await lookAwayFrom("Which endpoint");
  await typeEndpoint(ui, upstream);
  await lookAwayFrom("malformed");
  await choose(ui, "Mends what it can");
  await lookAwayFrom("Which agent");
  await choose(ui, "opens a terminal");
  await ui.visible(".xterm-rows", /Start your agent here.*[$#]/s).waitFor();
  await ui.visible(".terminal-wrapper").click();
  const runAgent = () => ui.page.keyboard.type(`${process.execPath} agent.mjs\n`);
  await runAgent();
  await ui.visible(".xterm-rows", 'got {"globs":["a"]}').waitFor();
  await ui.row("1 × bare-string-wrap").waitFor();
  await runAgent();
  // Steps are written after events, and the tree is drawn again for them.
  await ui.row(/Conversations\s*2/).waitFor();
  await ui.openRow("2 × bare-string-wrap", /1 of 2$/);
  await ui.hoverRow(/1 of 2$/, "went through with these repairs");
  await ui.screenshot("recording");

  await ui.command("Record an Agent");
  await asked(ui, "Already recording");
  await choose(ui, "Codex");
  const url = await urlOnPage(ui, "base_url");
  await ui.screenshot("record-codex");
  await status(ui).click();
  await ui.toast("has stopped").waitFor();
  expect(await status(ui).count()).toBe(0);
  expect(runsOf(folder)).toMatchObject([{ finishedAt: expect.anything() }]);
  expect(proxyOf(upstream)).toBeUndefined();

  await ui.row("bare-string-wrap").hover();
  await ui.visible('.sidebar a[aria-label^="Record an Agent"]').click();
  await asked(ui, "Which endpoint");
  await choose(ui, upstream);
  await choose(ui, "Only watch");
  await choose(ui, "opencode");
  expect(await urlOnPage(ui, "baseURL")).toBe(url);
  expect(await argumentsFrom(url)).toBe('{"globs":"a"}');
  await ui.hoverRow(/only watched.*1 repaired/, "Nothing was changed");
  await ui.screenshot("record-watched");

  await Promise.all([ui.page.waitForEvent("load"), ui.command("Developer: Reload Window")]);
  await poll(() => proxyOf(upstream)).toBeUndefined();
  expect(runsOf(folder).filter(({ finishedAt }) => finishedAt)).toHaveLength(2);
  await ui.toast("ended when this window was closed or reloaded").waitFor();
  await ui.screenshot("record-reloaded");
});

test("the status bar says that no request has come or that the endpoint is down, and a deleted run is followed by a new one", async () => {
  let isDown = true;
  const upstream = await serve((response, turn) =>
    isDown
      ? response.destroy()
      : response.end(APIS.chat.write({ calls: [["grep", '{"globs":"a"}']] }, turn)),
  );
  const folder = scratch();
  const ui = await openWorkbench({ folder: folder.root });
  await ui.command("Record an Agent");
  await typeEndpoint(ui, upstream.url);
  await choose(ui, "Mends what it can");
  await choose(ui, "opencode");
  const url = await urlOnPage(ui, "baseURL");
  await poll(() => status(ui).innerText()).toContain("no request yet");
  expect((await fetch(`${url}/chat/completions`, REQUEST)).status).toBe(502);
  await ui.toast("does not answer (ECONNRESET)").waitFor();
  await poll(() => status(ui).innerText()).toContain("which does not answer");
  await ui.screenshot("record-down");

  isDown = false;
  rmSync(folder.path(".local"), { recursive: true });
  await argumentsFrom(url);
  await poll(() => status(ui).innerText()).not.toContain(",");
  await ui.row("1 × bare-string-wrap").waitFor();

  await ui.menu(/^proxy-/, "Delete Run");
  await ui.page.getByRole("button", { name: "Delete Permanently" }).click();
  await ui.row(/^proxy-/).waitFor({ state: "hidden" });
  await argumentsFrom(url);
  await argumentsFrom(url);
  await ui.row("2 × bare-string-wrap").waitFor();
});

test("Restricted Mode gets lines and no folder's settings, and a proxy's death is told", async () => {
  const upstream = await startEndpoint();
  const folder = scratch({ "toolmend.json": "not JSON" });
  const ui = await openWorkbench({ folder: folder.root }, { trusted: false });
  await ui.command("Toolmend: Open Walkthrough");
  const step = ui.visible(".getting-started-step", "Record your own agent");
  await step.click();
  await step.getByRole("button", { name: "Record an Agent" }).click();
  await typeEndpoint(ui, upstream);
  await choose(ui, "Mends what it can");
  await choose(ui, "opens no terminal");
  const url = await urlOnPage(ui, "OPENAI_BASE_URL");
  expect(await argumentsFrom(url)).toBe('{"globs":["a"]}');
  await ui.row("1 × bare-string-wrap").waitFor();

  process.kill(proxyOf(upstream), "SIGKILL");
  await ui.toast("The proxy has ended (SIGKILL)").waitFor();
  expect(await status(ui).count()).toBe(0);
  await ui.screenshot("record-died");

  const squatter = createServer().listen(new URL(url).port, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  await ui.toast("The proxy has ended").getByRole("button", { name: "Record Again" }).click();
  await choose(ui, upstream);
  await choose(ui, "Mends what it can");
  await choose(ui, /^pi/);
  expect(await argumentsFrom(await urlOnPage(ui, "baseUrl"))).toBe('{"globs":["a"]}');
});

test("a window with no folder records, and a folder's broken settings are named", async () => {
  const upstream = await startEndpoint();
  const ui = await openWorkbench({ ew: "true" });
  const record = async () => {
    await ui.command("Record an Agent");
    await typeEndpoint(ui, upstream);
    await choose(ui, "Mends what it can");
    await choose(ui, "opencode");
  };
  await record();
  expect(await argumentsFrom(await urlOnPage(ui, "baseURL"))).toBe('{"globs":["a"]}');
  await ui.row("1 × bare-string-wrap").waitFor();

  const { root } = scratch({ "toolmend.json": { profile: "newest" } });
  await ui.page.goto(`${new URL(ui.page.url()).origin}/?folder=${encodeURIComponent(root)}`);
  await ui.row("toolmend.json").or(ui.visible(".welcome-view-content", "No runs")).waitFor();
  await record();
  await ui.toast(/The proxy did not start.*toolmend\.json/).waitFor();
  expect(await status(ui).count()).toBe(0);
});

test("a live step whose first call is valid shows its first failure without a click", async () => {
  const folder = scratch();
  const run = createRecorder({ runsFolder: folder.path(".local/runs") });
  onTestFinished(() => run.finish());
  const dispatch = createDispatcher({
    tools: [{ name: "grep", inputSchema: GLOBS, run: () => "found" }],
    recorder: run.worker({ step: "build", agentId: "coder", model: "glm" }),
  });
  await dispatch({ id: "1", name: "grep", arguments: '{"globs":["a"]}' });
  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.row("build").waitFor();
  await dispatch({ id: "2", name: "grep", arguments: '{"globs":"a"}' });
  await ui.row("1 × bare-string-wrap").waitFor();
  await ui.screenshot("live-first-failure");
});
