import { warn } from "./terminal";

const PATIENCE_MS = 20_000;
const NOTICE = "No request has reached the proxy yet. Does the agent use its base URL?";

/** Says so if the agent sends nothing for a while. Gives what takes that back. */
export function noticeBypass(): () => void {
  let hasTitle = false;
  const timer = setTimeout(() => {
    // An agent may draw on the whole terminal, so there it goes in the title and a notification.
    hasTitle = process.stderr.isTTY === true;
    if (hasTitle) process.stderr.write(`${SAVE_TITLE}${osc(2)}${osc(9)}`);
    else warn(NOTICE);
  }, PATIENCE_MS).unref();
  return () => {
    clearTimeout(timer);
    if (hasTitle) process.stderr.write(RESTORE_TITLE);
    hasTitle = false;
  };
}

const [SAVE_TITLE, RESTORE_TITLE] = ["\x1b[22;2t", "\x1b[23;2t"];

function osc(command: number): string {
  return `\x1b]${command};Toolmend: ${NOTICE}\x07`;
}
