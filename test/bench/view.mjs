import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { launchBrowser } from "../support/browser.mjs";
import { duration, internals, median, printRow, toolmend } from "./measure.mjs";

/** The saved page of 5,000 calls. The editor shows the same page, and fetches its rows as they are needed. */
export async function view() {
  const { longHistory } = await internals("histories", 'export * from "./test/support/histories";');
  const folder = mkdtempSync(join(tmpdir(), "toolmend-bench-"));
  const [log, runs, saved] = ["log.json", "runs", "run.html"].map((name) => join(folder, name));
  writeFileSync(log, JSON.stringify(longHistory(5000)));
  toolmend(["import", log, "--out", runs]);
  toolmend(["show", runs, "--html", saved]);
  const browser = await launchBrowser({ viewport: { width: 1200, height: 800 } });
  try {
    const page = await browser.newPage();
    const loads = [];
    for (let round = 0; round < 5; round++) {
      await page.goto(pathToFileURL(saved).href, { waitUntil: "commit" });
      const shown = () => document.querySelector("[aria-current]") && performance.now();
      loads.push(await (await page.waitForFunction(shown)).jsonValue());
    }
    const first = median(loads);
    printRow(
      "A conversation of 5,000 calls: its first screen",
      duration(first),
      "1 s",
      first <= 1000,
    );
    const frames = await page.evaluate(async () => {
      const times = [];
      for (let last = await new Promise(requestAnimationFrame); times.length < 300; ) {
        document.getElementById("steps").scrollBy(0, 200);
        const now = await new Promise(requestAnimationFrame);
        times.push(now - last);
        last = now;
      }
      return times.sort((a, b) => a - b);
    });
    const slow = frames[Math.floor(frames.length * 0.95)];
    printRow("  95% of frames while it scrolls take under", duration(slow), "34 ms", slow <= 34);
  } finally {
    await browser.close();
    rmSync(folder, { recursive: true });
  }
}
