import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inject, onTestFinished } from "vitest";
import { EDITOR_SETTINGS, launchBrowser } from "../support/browser.mjs";
import { ROOT } from "../support/cases";

/** This worker's code-server. Its tests take turns, so each has the settings to itself. */
export const editor = inject("editors")[Number(process.env.VITEST_POOL_ID) - 1];

/** One for all the tests of a worker, since it loads the editor twice as fast once it has compiled it. */
const browser = await launchBrowser();
const [page] = browser.pages();
page.setDefaultTimeout(30_000);
page.on("dialog", (dialog) => dialog.accept());

/** Leaving a window ends its extension host and its terminals. Then what it has stored can go. */
async function closeWindow() {
  await page.goto(`${editor.origin}/healthz`);
  const devTools = await browser.newCDPSession(page);
  await devTools.send("Storage.clearDataForOrigin", {
    origin: editor.origin,
    storageTypes: "indexeddb,local_storage",
  });
  await devTools.detach();
  for (const folder of [editor.agents, join(editor.home, "User/globalStorage/toolmend.toolmend")])
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** A window with nothing stored, driven by mouse and keyboard. `opens` is its address's query. */
export async function openWorkbench(
  opens,
  {
    theme = "Default Dark Modern",
    trusted = true,
    minimap = false,
    recordText = "never",
    viewport = { width: 1560, height: 860 },
  } = {},
) {
  const settings = {
    ...EDITOR_SETTINGS,
    "workbench.colorTheme": theme,
    "security.workspace.trust.enabled": !trusted,
    "security.workspace.trust.startupPrompt": "never",
    "search.followSymlinks": false,
    "toolmend.recordText": recordText,
    "breadcrumbs.enabled": false,
    // A page that has just opened takes the focus late.
    "workbench.quickOpen.closeOnFocusLost": false,
    "editor.minimap.enabled": minimap,
    // Gives the terminal text that a test can read.
    "terminal.integrated.gpuAcceleration": "off",
    "terminal.integrated.enablePersistentSessions": false,
  };
  writeFileSync(join(editor.home, "User/settings.json"), JSON.stringify(settings));
  await page.setViewportSize(viewport);
  const screenshot = async (name) => {
    await page.waitForTimeout(600);
    await page.screenshot({ path: join(ROOT, "out/screenshots", `${name}.png`) });
  };
  onTestFinished(async ({ task }) => {
    if (task.result.state === "fail") {
      await screenshot(`failed-${task.name.replace(/\W+/g, "-").slice(0, 40)}`);
    }
    await closeWindow();
  });
  await page.goto(
    `${editor.origin}/?${Object.entries(opens)
      .map(([key, path]) => `${key}=${encodeURIComponent(path)}`)
      .join("&")}`,
  );
  const activity = page.locator('.activitybar li:has(a[aria-label^="Toolmend"])').first();
  await activity.waitFor({ timeout: 120_000 });
  if (opens.workspace) {
    // In a browser, VS Code can start with none of a workspace's folders, until its file changes.
    appendFileSync(opens.workspace, "\n");
    await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
  }
  // The banner comes late, moves every row down, and closes a menu that is open.
  if (!trusted) await page.locator(".part.banner", { hasText: "Restricted Mode" }).waitFor();

  const visible = (selector, hasText) =>
    page.locator(selector, { hasText }).filter({ visible: true }).first();
  const pick = async (typed, label = typed) => {
    const input = visible(".quick-input-widget input");
    await input.fill((await input.inputValue()) + typed);
    await visible(".quick-input-list .monaco-list-row", label).click();
  };
  const row = (text) => visible(".sidebar .monaco-list-row", text);
  /** Clicks or hovers the middle of `text` in an editor. It aims within the line, which a late lens moves. */
  const atText = async (text, action, options = {}) => {
    const line = visible(".editor-group-container .view-line", text);
    const position = await line.evaluate((element, wanted) => {
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      let offset =
        element.textContent.replaceAll("\u00a0", " ").indexOf(wanted) + (wanted.length >> 1);
      while (walker.nextNode() && offset >= walker.currentNode.length) {
        offset -= walker.currentNode.length;
      }
      const range = document.createRange();
      range.setStart(walker.currentNode, offset);
      range.setEnd(walker.currentNode, offset + 1);
      const { x, y, width, height } = range.getBoundingClientRect();
      const box = element.getBoundingClientRect();
      return { x: x + width / 2 - box.x, y: y + height / 2 - box.y };
    }, text);
    // An editor shows a hover only for a mouse that moves.
    if (action === "hover") await line.hover({ position: { ...position, x: position.x - 3 } });
    await line[action]({ position, ...options });
  };

  return {
    page,
    visible,
    pick,
    atText,
    /** For people to look at, so CI takes only those of failures. */
    screenshot: (name) => (process.env.CI ? undefined : screenshot(name)),
    async widenSideBar() {
      const { x, width } = await visible(".part.sidebar").boundingBox();
      await page.mouse.move(x + width, 700);
      await page.mouse.down();
      await page.mouse.move(x + width + 130, 700, { steps: 4 });
      await page.mouse.up();
    },
    showRuns: () => activity.click(),
    row,
    async openRow(text, child) {
      if ((await row(text).getAttribute("aria-expanded")) !== "true") await row(text).click();
      await row(child).waitFor();
    },
    async menu(text, name) {
      await row(text).click({ button: "right" });
      await page.getByRole("menuitem", { name }).hover();
      await page.keyboard.press("Enter");
    },
    async hoverRow(text, says) {
      // Another row's hover may cover this one.
      await page.mouse.move(900, 500);
      await row(text).hover();
      await visible(".monaco-hover", says).waitFor();
    },
    lens: (text) => visible(".codelens-decoration a", text),
    toast: (text) => visible(".notification-toast", text),
    async command(title) {
      await page.keyboard.press("F1");
      await pick(title);
    },
    /** A button in the title of the Runs view, or else an item of its menu. */
    async viewAction(name) {
      await visible(".sidebar .title").hover();
      const button = visible(`.sidebar .title a[aria-label^="${name}"]`);
      if (await button.isVisible()) return button.click();
      await visible('.sidebar .title a[aria-label*="More Actions"]').click();
      await page.getByRole("menuitem", { name }).hover();
      await page.keyboard.press("Enter");
    },
    async openFile(name) {
      await page.keyboard.press("F1");
      await visible(".quick-input-widget input").fill("");
      await pick(name);
      await visible(".tab.active", name).waitFor();
    },
    async hover(text) {
      await atText(text, "hover");
      const hover = visible(".monaco-hover", /(Valid|Repaired|Refused|Not checked) ·/);
      await hover.waitFor();
      return hover;
    },
    async quickFix(text, title) {
      await atText(text, "click");
      // The light bulb says that the editor has this place's fixes.
      await visible(".lightBulbWidget, .codicon-gutter-lightbulb").waitFor();
      // VS Code asks for fixes itself 250 ms after a click or an edit, and acts on that 500 ms later if
      // the user asked last. That cancels a request under way. Timers of the page run after its own.
      for (const delay of [250, 500])
        await page.evaluate((ms) => new Promise((resolve) => setTimeout(resolve, ms)), delay);
      await page.keyboard.press("Control+.");
      await visible(".action-widget .monaco-list-row", title).waitFor();
      while (
        !(await visible(".action-widget .monaco-list-row.focused").innerText()).includes(title)
      ) {
        await page.keyboard.press("ArrowDown");
      }
      await page.keyboard.press("Enter");
    },
    async setTheme(name) {
      await this.command("Preferences: Color Theme");
      await visible(".quick-input-list .monaco-list-row", "Light Modern").waitFor();
      await pick(name);
    },
    report: () => page.frameLocator("iframe.webview.ready").last().frameLocator("#active-frame"),
  };
}
