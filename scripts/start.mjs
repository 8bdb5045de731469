// Opens examples/ with the extension loaded: in the user's VS Code, or else in code-server.
import { execSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { codeServer, findCodeServer, findOnPath, ROOT } from "./codeServer.mjs";

const run = (command) => execSync(command, { cwd: ROOT, stdio: "inherit" });
const examples = join(ROOT, "examples");
process.env.TOOLMEND_SHOW_RUN = join(examples, ".local/runs/sample-real");

if (findOnPath("code")) {
  run("npm run build");
  // A shell is needed for `code.cmd`, and the paths are resolved against the clone.
  run(
    `code --new-window "--extensionDevelopmentPath=${process.platform === "win32" ? "%CD%" : "$PWD"}" examples`,
  );
} else {
  const port = process.env.PORT || "0";
  await requireFree(port);
  const binary = findCodeServer();
  if (!binary) {
    fail(
      "No editor was found. Put VS Code's `code` on PATH, or install code-server or micromamba.",
    );
  }
  run("npm run package");
  const { name, version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const editor = codeServer(binary, join(ROOT, "out", "code-server"), {
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
  });
  editor.install(join(ROOT, `${name}-${version}.vsix`));
  const password = process.env.PASSWORD || randomBytes(12).toString("hex");
  const { origin } = await editor
    .start(["--auth", "password", examples], { port, password })
    .catch((error) => fail(error.message));
  console.log(
    `\nOpen ${origin}/?folder=${encodeURIComponent(examples)}\nPassword: ${password}\nCtrl+C stops it.`,
  );
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(0));
}

/** Asked before the build, which takes a while. */
async function requireFree(port) {
  const probe = createServer();
  try {
    await once(probe.listen(Number(port), "127.0.0.1"), "listening");
    probe.close();
  } catch ({ code }) {
    const cause =
      { EADDRINUSE: "is in use", ERR_SOCKET_BAD_PORT: "is no port number" }[code] ??
      `cannot be used (${code})`;
    fail(`Port ${port} ${cause}. Set PORT to another, or unset it to get a free one.`);
  }
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
