// Opens examples/ with the extension loaded: in the user's VS Code, or else in code-server.
import { execSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { codeServer, findCodeServer, findOnPath, ROOT } from "./codeServer.mjs";

const run = (command) => execSync(command, { cwd: ROOT, stdio: "inherit" });
const examples = join(ROOT, "examples");

if (findOnPath("code")) {
  run("npm run build");
  // A shell is needed for `code.cmd`, and the paths are resolved against the clone.
  run(
    `code --new-window "--extensionDevelopmentPath=${process.platform === "win32" ? "%CD%" : "$PWD"}" examples`,
  );
} else {
  const binary = findCodeServer();
  if (!binary) {
    console.error(
      "No editor was found. Put VS Code's `code` on PATH, or install code-server or micromamba.",
    );
    process.exit(1);
  }
  run("npm run package");
  const { name, version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const editor = codeServer(binary, join(ROOT, "out", "code-server"), {
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "readme",
  });
  editor.install(join(ROOT, `${name}-${version}.vsix`));
  const password = process.env.PASSWORD || randomBytes(12).toString("hex");
  const { origin } = await editor.start(["--auth", "password", examples], {
    port: process.env.PORT,
    password,
  });
  console.log(
    `\nOpen ${origin}/?folder=${encodeURIComponent(examples)}\nPassword: ${password}\nCtrl+C stops it.`,
  );
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(0));
}
