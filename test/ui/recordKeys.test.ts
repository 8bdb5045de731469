import { expect, test } from "vitest";
import { scratch } from "../support/scratch";
import { asked, choose, typeEndpoint } from "./questions";
import { openWorkbench } from "./workbench";

// The agent only prints its environment, so the proxy connects to no endpoint.
const AGENT = `const names = Object.keys(process.env).filter((name) => /127.0.0.1/.test(process.env[name]));
console.log("redirected:", names.filter((name) => /^(OPENAI|ANTHROPIC)/.test(name)).sort().join() + ".");`;

async function record(ui, upstream) {
  await ui.command("Record an Agent");
  await typeEndpoint(ui, upstream);
  await choose(ui, "Mends what it can");
  await asked(ui, "Which agent");
}

test("a terminal for another machine's endpoint gets the base URL of the API that was picked", async () => {
  const ui = await openWorkbench({ folder: scratch({ "agent.mjs": AGENT }).root });
  const expectTerminal = async (api, variables) => {
    await ui.visible(".xterm-rows", new RegExp(`agent's.${api}.requests.*[$#]`, "s")).waitFor();
    await ui.visible(".terminal-wrapper").click();
    await ui.page.keyboard.type(`${process.execPath} agent.mjs\n`);
    await ui.visible(".xterm-rows", `redirected: ${variables}.`).waitFor();
  };
  await record(ui, "https://gateway.invalid/v1");
  await ui.screenshot("record-which-api");
  await choose(ui, "ANTHROPIC_API_KEY, goes to gateway.invalid");
  await expectTerminal("Anthropic", "ANTHROPIC_BASE_URL");
  await ui.screenshot("record-one-api");

  await ui.command("Record an Agent");
  await asked(ui, "Already recording");
  await ui.page.keyboard.press("Escape");
  await ui.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
  await ui.command("Record an Agent");
  await asked(ui, "Already recording");
  await choose(ui, "OPENAI_API_KEY, goes to gateway.invalid");
  await expectTerminal("OpenAI", "OPENAI_API_BASE,OPENAI_BASE_URL");
});

test("where the URL shows the API, only its variables are offered", async () => {
  const ui = await openWorkbench({ folder: scratch().root }, { trusted: false });
  await record(ui, "https://gateway.invalid/anthropic");
  await ui.visible(".quick-input-list", "ANTHROPIC_API_KEY").waitFor();
  expect(await ui.visible(".quick-input-list").innerText()).not.toContain("OPENAI");
  await choose(ui, "opens no terminal");
  const page = ui.visible(".view-lines", "ANTHROPIC_BASE_URL=");
  expect(await page.innerText()).not.toContain("OPENAI_");
  await ui.screenshot("record-one-api-lines");
});
