import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../support/browser.mjs";
import { HOSTILE, longHistory, user } from "../support/histories";
import { scratch } from "../support/scratch";

test("a saved conversation of thousands of steps is searched, filtered and stepped through, and loads nothing", async () => {
  const folder = scratch({ "log.json": { log: [user(HOSTILE), ...longHistory(2500)] } });
  folder.toolmend("import", "log.json");
  expect(folder.toolmend("show", "--html", "run.html").status).toBe(0);
  const browser = await launchBrowser({ viewport: { width: 900, height: 700 } });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const noticed = [];
  page.on("console", (message) => noticed.push(message.text()));
  page.on("pageerror", (error) => noticed.push(error.message));
  page.on("request", (request) => noticed.push(request.url()));
  const address = pathToFileURL(folder.path("run.html")).href;
  await page.goto(address);
  const isAt = async (text) => {
    const row = page.locator("[aria-current]", { hasText: text });
    await row.waitFor();
    await expect.poll(async () => (await row.boundingBox()).y).toSatisfy((y) => y > 0 && y < 650);
  };

  await isAt("file-99.ts");
  expect(await page.locator(".step").count()).toBeLessThan(200);
  for (const [key, file] of [
    ["F8", 199],
    ["n", 299],
    ["Shift+F8", 199],
    ["p", 99],
    ["p", 2499],
  ]) {
    await page.keyboard.press(key);
    await isAt(`file-${file}.ts`);
  }
  // Near a failure, a click is meant for it.
  const strip = await page.locator(".strip").boundingBox();
  await page.mouse.click(strip.x + strip.width * 0.402, strip.y + 5);
  await isAt("file-999.ts");

  await page.getByLabel("Only failures").check();
  await page.getByLabel("Tool").selectOption("grep");
  await page.getByText("9 of 2503 steps").waitFor();
  await isAt("file-999.ts");
  await page.getByLabel("Only failures").uncheck();
  await page.getByLabel("Tool").selectOption("All tools");
  await page.getByLabel("Search this").fill("ONERROR");
  await page.getByText("1 of 2503 steps").waitFor();
  expect(await page.locator(".step pre").innerText()).toBe(HOSTILE.replace("\u001b[2J", ""));
  expect([await page.locator("img, a").count(), noticed]).toEqual([0, [address]]);
});
