import { causeOf, UserError } from "../io/problem";

export const EXIT = { ok: 0, failed: 1, unusable: 2 } as const;

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export class UsageError extends UserError {}

/** For the `catch` of a write to `place`. */
export function cannotWrite(place: string): (error: unknown) => never {
  return (error) => {
    throw new UserError(`Cannot write ${place}: ${causeOf(error)}.`);
  };
}
