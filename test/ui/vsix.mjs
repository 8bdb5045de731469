import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/codeServer.mjs";

const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

export const VSIX = join(ROOT, `toolmend-${version}.vsix`);
