import { inspect } from "node:util";
import { isObject } from "../core/json";

/** Something that could not be read. Everything else still is. */
export interface Problem {
  file: string;
  /** Counted from 1. */
  line: number;
  message: string;
}

const CAUSES = new Map([
  ["ENOENT", "there is no such file or folder"],
  ["ENOTDIR", "there is no such file or folder"],
  ["EISDIR", "it is a folder"],
  ["EACCES", "permission is denied"],
  ["EPERM", "permission is denied"],
  ["ELOOP", "its symbolic links form a loop"],
  ["ENOSPC", "the disk is full"],
  ["Z_DATA_ERROR", "it is not gzip data, or is damaged"],
  ["ERR_ENCODING_INVALID_ENCODED_DATA", "it is not UTF-8 text"],
]);

/** A failure that was foreseen, with a message for the user. Any other `Error` is Toolmend's fault. */
export class UserError extends Error {}

let logFault: (report: string) => void = (report) => console.error(report);

/** Where the stacks of Toolmend's own faults go. Default: standard error. */
export function logFaultsTo(log: (report: string) => void): void {
  logFault = log;
}

/**
 * Why something could not be done, in words that follow a colon. An error that nobody foresaw is
 * logged with its stack and called Toolmend's own, so that no one looks for it in their files.
 */
export function causeOf(error: unknown): string {
  if (isObject(error) && error.syscall === "mkdir" && /^(EEXIST|ENOTDIR)$/.test(codeOf(error)))
    return "a file stands where a folder is needed";
  if (isForeseen(error)) return CAUSES.get(codeOf(error)) ?? messageOf(error);
  logFault(`Toolmend failed: ${inspect(error)}`);
  return `Toolmend itself failed (${messageOf(error)}), and has logged where`;
}

/** The system's refusals are foreseen too. */
export function isForeseen(error: unknown): boolean {
  return (
    error instanceof UserError ||
    CAUSES.has(codeOf(error)) ||
    (isObject(error) && "syscall" in error)
  );
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === "string" ? error : inspect(error);
}

export function codeOf(error: unknown): string {
  return typeof error === "object" && error !== null && "code" in error ? String(error.code) : "";
}

export function isMissing(error: unknown): boolean {
  return codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
}
