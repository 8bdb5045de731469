import { expect, test } from "vitest";
import { startProxy } from "../support/proxy";
import { ask, provider, requestCase } from "../support/rejections";
import { scratch } from "../support/scratch";
import { openWorkbench } from "./workbench";

test("a rejection and its mend are seen in the run, and the tools file is fixed for good", async () => {
  const rejected = requestCase("openai-array-without-items");
  const [{ function: pack }] = rejected.request.tools;
  const folder = scratch({
    "tools.json": [pack, requestCase("anthropic-root-oneof").request.tools[1]],
  });
  const upstream = await provider(rejected, () => ({
    calls: [["pack_box", '{"things":["lamp","rug"]}']],
  }));
  const proxy = await startProxy(upstream.url, ["--prompts"], folder);
  await ask("chat", { baseURL: proxy.url }, rejected.request);

  const ui = await openWorkbench({ folder: folder.root });
  await ui.showRuns();
  await ui.widenSideBar();
  await ui.row("status 400: Invalid schema").click();
  await ui.report().getByText('things (pack_box): This array has no "items".').waitFor();
  await ui.report().getByText('things (pack_box): Added "items": {}.').waitFor();
  await ui.screenshot("rejection");

  const marks = (count) =>
    expect
      .poll(
        () => ui.page.locator(".markers-panel .monaco-list-row", { hasText: "rejects" }).count(),
        { timeout: 30_000 },
      )
      .toBe(count);
  await ui.openFile("tools.json");
  folder.write("toolmend.json", { providers: ["openai"] });
  await ui.command("View: Focus Problems");
  await marks(2);
  await ui.visible(".markers-panel .monaco-list-row", 'OpenAI rejects "find_shelf"').waitFor();
  await ui.screenshot("tools-rejected");
  await ui.quickFix('"things"', 'Add "items": {}');
  await marks(1);
  await ui.page.keyboard.press("Control+z");
  await marks(2);
  await ui.quickFix('"things"', 'Add "items": {}');
  await ui.page.keyboard.press("Control+s");
  await expect
    .poll(() => folder.read("tools.json"))
    .toContain('"type": "array",\n          "items": {}\n');
  folder.write("toolmend.json", { providers: ["llama.cpp"] });
  await marks(0);
});
