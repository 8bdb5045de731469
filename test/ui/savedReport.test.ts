import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../support/browser.mjs";
import { ROOT } from "../support/cases";
import { scratch } from "../support/scratch";

test("a saved report works under its own policy, and a key press leads to the events", async () => {
  const folder = scratch();
  folder.toolmend("stats", join(ROOT, "examples/.local/runs/sample-5"), "--html", "report.html");
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  await page.goto(pathToFileURL(folder.path("report.html")).href);
  await page.screenshot({ path: join(ROOT, "out/screenshots/saved-report.png"), fullPage: true });

  await page.getByRole("button", { name: "truncated" }).press("Enter");
  expect(await page.locator("[data-facets]:visible code").allInnerTexts()).toEqual([
    "tool_input_invalid:write_file model=scripted-shaky reason=truncated",
  ]);
  expect(complaints).toEqual([]);
});
