import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { spawn } from "cross-spawn";
import { cut, isObject, listOf, parseJson, valueAt } from "../../core/json";
import { causeOf, codeOf, isMissing, UserError } from "../../io/problem";
import type { Source } from "../sources";

const EXPORT_HINT = "Run `opencode export ID > session.json` yourself, and import that file.";
const TIMEOUT_MS = 120_000;

/** opencode keeps its sessions in a database of its own layout, so its own command is asked for them. */
export async function opencodeSessions(
  project: string,
  isOurs: (folder: string) => Promise<boolean>,
): Promise<Source[]> {
  const list = ["session", "list", "--format", "json", "--max-count", "100000"];
  const listed = await opencode(list, project).catch((error: unknown) => {
    throw new UserError(`Cannot list opencode's sessions: ${causeOf(error)}. ${EXPORT_HINT}`);
  });
  const sources: Source[] = [];
  const sessions = listOf(listed).filter(isObject);
  for (const { id, directory } of sessions.sort((a, b) => Number(a.created) - Number(b.created))) {
    if (!isId(id) || typeof directory !== "string" || !(await isOurs(directory))) continue;
    sources.push({ path: join(project, id), discovery: "named", stream: repliesOf(id, project) });
  }
  return sources;
}

/**
 * A reply a line, and only finished ones, so that a session that goes on begins with the bytes of its
 * earlier import. Its subagents' sessions, which the list leaves out, follow the reply that began them.
 */
async function* repliesOf(
  id: string,
  project: string,
  seen = new Set([id]),
): AsyncGenerator<Buffer> {
  for (const message of listOf(valueAt(await opencode(["export", id], project), ["messages"]))) {
    if (!valueAt(message, ["info", "time", "completed"])) continue;
    const parts = listOf(valueAt(message, ["parts"]));
    yield Buffer.from(`${JSON.stringify(message, withoutPruning)}\n`);
    for (const part of parts) {
      const child = valueAt(part, ["state", "metadata", "sessionId"]);
      if (isId(child) && !seen.has(child)) yield* repliesOf(child, project, seen.add(child));
    }
  }
}

/** opencode later stamps old results with the time at which it dropped them from the context. */
function withoutPruning(this: object, key: string, value: unknown): unknown {
  return key === "compacted" && "start" in this ? undefined : value;
}

/** An id goes on a command line, which on Windows a shell reads. */
function isId(value: unknown): value is string {
  return typeof value === "string" && /^ses_\w+$/.test(value);
}

/** What the command prints, as JSON. It prints to a file, since it exits before a pipe has taken it all. */
async function opencode(args: string[], cwd: string): Promise<unknown> {
  const path = join(tmpdir(), `toolmend-${randomUUID()}`);
  const output = await open(path, "wx+", 0o600);
  try {
    // Unlinked at once, so that no session is left behind if the import is killed.
    await rm(path);
    const child = spawn("opencode", args, {
      cwd,
      env: {
        ...process.env,
        OPENCODE_PURE: "1",
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
      },
      stdio: ["ignore", output.fd, "pipe"],
      // The timer of `timeout` would keep the process alive after a command that never started.
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const [[status], errors] = await Promise.all([
      once(child, "close"),
      child.stderr ? text(child.stderr) : "",
    ]);
    const command = `\`opencode ${args.slice(0, 2).join(" ")}\``;
    if (status !== 0) throw new UserError(`${command} failed (${cut(errors.trim(), 300)})`);
    const printed = await text(output.createReadStream({ start: 0, autoClose: false }));
    const value = printed.trim() === "" ? [] : parseJson(printed);
    if (value === undefined) throw new UserError(`${command} printed no JSON`);
    return value;
  } catch (error) {
    if (codeOf(error) === "ABORT_ERR")
      throw new UserError("opencode did not answer in two minutes");
    throw isMissing(error) ? new UserError("there is no `opencode` on the PATH") : error;
  } finally {
    await output.close();
  }
}
