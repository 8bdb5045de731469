// Runs the editor suite in a real VS Code: code-server if it can be had, else the desktop build.
// One window is trusted, and the next is in Restricted Mode. Arguments, if any, are a pattern for the tests' titles.
import { spawnSync } from "node:child_process";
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
import { downloadAndUnzipVSCode } from "@vscode/test-electron";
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

const binary = findCodeServer();
const home = join(scratch, "home");
mkdirSync(join(home, "User"), { recursive: true });
const runWindow = binary && findChromium() ? inCodeServer : onDesktop;
const statuses = [];
for (const isRestricted of [false, true]) {
  const settings = {
    ...EDITOR_SETTINGS,
    "security.workspace.trust.enabled": isRestricted,
    "security.workspace.trust.startupPrompt": "never",
  };
  writeFileSync(join(home, "User/settings.json"), JSON.stringify(settings));
  const workspace = makeWorkspace(join(scratch, isRestricted ? "restricted" : "trusted"));
  statuses.push(await runWindow(workspace, { TOOLMEND_TEST_RESTRICTED: isRestricted ? "1" : "" }));
}
process.exit(statuses.every((status) => status === 0) ? 0 : 1);

/** Two roots: a project with the library installed and a foreign run, and a bare one. */
function makeWorkspace(root) {
  mkdirSync(join(root, "agent/node_modules"), { recursive: true });
  // Made now, since a watcher can miss the first files of a new folder.
  for (const folder of [
    "other project/pins",
    "agent/watch",
    "agent/stale",
    "agent/moved/tools",
    "outside",
  ]) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  symlinkSync(ROOT, join(root, "agent/node_modules/toolmend"), "junction");
  writeFileSync(join(root, "agent/package.json"), '{ "type": "module" }');
  cpSync(join(ROOT, "test/cases/tools.json"), join(root, "agent/tools.json"));
  cpSync(join(ROOT, "test/cases/foreign-run"), join(root, "agent/.local/runs"), {
    recursive: true,
  });
  const file = join(root, "test.code-workspace");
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

async function inCodeServer(workspace, env) {
  const { origin, stop } = await codeServer(binary, home).start(["--auth", "none"], { env });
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

/** The library's own `runTests` always turns Restricted Mode off. */
async function onDesktop(workspace, env) {
  try {
    const args = [
      workspace,
      `--extensionDevelopmentPath=${ROOT}`,
      `--extensionTestsPath=${suite}`,
      `--user-data-dir=${home}`,
      "--disable-extensions",
      "--disable-updates",
      "--no-sandbox",
      "--disable-gpu-sandbox",
      "--skip-welcome",
      "--skip-release-notes",
    ];
    const options = { env: { ...process.env, ...env }, stdio: "inherit", timeout: TIME_LIMIT_MS };
    const { error, status } = spawnSync(await downloadAndUnzipVSCode(), args, options);
    if (error) throw error;
    return status;
  } catch (error) {
    console.error(`Desktop VS Code did not run the editor suite: ${error.message ?? error}`);
    console.error(
      "It needs a display and access to VS Code's downloads, or else Chromium and code-server (or micromamba, to install that).",
    );
    return 1;
  }
}
