// Runs the editor suite in a real VS Code: code-server if it can be had, else the desktop build.
// Arguments, if any, are a pattern for the tests' titles.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runTests } from "@vscode/test-electron";
import { build } from "esbuild";
import { codeServer, findCodeServer, ROOT } from "../../scripts/codeServer.mjs";
import { EDITOR_SETTINGS, findChromium, launchBrowser } from "../support/browser.mjs";

const TIME_LIMIT_MS = 15 * 60_000;
const suite = join(ROOT, "out/editor/suite.cjs");
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "toolmend-editor-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

await build({
  entryPoints: [join(ROOT, "test/editor/suite.ts")],
  outfile: suite,
  bundle: true,
  platform: "node",
  packages: "external",
  define: {
    "import.meta.dirname": JSON.stringify(join(ROOT, "test/support")),
    TITLE_PATTERN: JSON.stringify(process.argv.slice(2).join(" ")),
  },
});

const workspace = makeWorkspace();
const binary = findCodeServer();
process.exit(binary && findChromium() ? await inCodeServer() : await onDesktop());

/** Two roots: a project with the library installed and a foreign run, and a bare one. */
function makeWorkspace() {
  mkdirSync(join(scratch, "agent/node_modules"), { recursive: true });
  // Made now, since a watcher can miss the first files of a new folder.
  for (const folder of [
    "other project/pins",
    "agent/watch",
    "agent/stale",
    "agent/moved/tools",
    "outside",
  ]) {
    mkdirSync(join(scratch, folder), { recursive: true });
  }
  symlinkSync(ROOT, join(scratch, "agent/node_modules/toolmend"), "junction");
  writeFileSync(join(scratch, "agent/package.json"), '{ "type": "module" }');
  cpSync(join(ROOT, "test/cases/tools.json"), join(scratch, "agent/tools.json"));
  cpSync(join(ROOT, "test/cases/foreign-run"), join(scratch, "agent/.local/runs"), {
    recursive: true,
  });
  const file = join(scratch, "test.code-workspace");
  const settings = {
    ...EDITOR_SETTINGS,
    "search.followSymlinks": false,
    "files.watcherExclude": { "**/node_modules/**": true },
  };
  writeFileSync(
    file,
    JSON.stringify({ folders: [{ path: "agent" }, { path: "other project" }], settings }),
  );
  return file;
}

async function inCodeServer() {
  const editor = codeServer(binary, join(scratch, "home"), EDITOR_SETTINGS);
  const { origin, stop } = await editor.start(["--auth", "none", "--disable-workspace-trust"]);
  const browser = await launchBrowser();
  const page = await browser.newPage();
  const status = await new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("The editor suite did not finish in time.")), TIME_LIMIT_MS);
    const remote = origin.replace("http", "vscode-remote");
    const payload = [
      ["extensionDevelopmentPath", remote + ROOT],
      ["extensionTestsPath", remote + suite],
      ["skipWelcome", "true"],
    ];
    Promise.all([
      // The workbench's own chatter comes this way too.
      page.exposeFunction(
        "codeAutomationLog",
        (_type, args) => /^( {2}[✓✗]|editor:|Error)/.test(args[0]) && console.log(...args),
      ),
      page.exposeFunction("codeAutomationExit", resolve),
    ])
      .then(() =>
        page.goto(
          `${origin}/?${new URLSearchParams({ workspace, payload: JSON.stringify(payload) }).toString().replaceAll("+", "%20")}`,
        ),
      )
      .catch(reject);
  });
  await browser.close();
  stop();
  return status;
}

async function onDesktop() {
  try {
    const launchArgs = [
      workspace,
      "--disable-extensions",
      "--user-data-dir",
      join(scratch, "home"),
    ];
    return await runTests({
      extensionDevelopmentPath: ROOT,
      extensionTestsPath: suite,
      launchArgs,
    });
  } catch (error) {
    console.error(
      `The editor suite failed in desktop VS Code, or could not start it: ${error.message ?? error}`,
    );
    console.error(
      "It needs a display and access to VS Code's downloads, or else Chromium and code-server (or micromamba, to install that).",
    );
    return 1;
  }
}
