import { cut, equalJson, isObject, isShallow } from "../core/json";
import { repairLabel } from "../core/verdict";
import type { Call } from "./call";
import { setProperty, type TextEdit } from "./text/edits";
import type { Range } from "./text/record";
import { showJson } from "./text/showJson";
import { isTextList } from "./tools/settings";

/** A case's `expect`. What is there is compared. */
export interface Pin {
  outcome: string;
  reason?: string;
  repairs?: string[];
  input?: unknown;
  message?: string[];
}

export type PinState = "none" | "holds" | "drifted";

const PIN_KEYS = ["outcome", "reason", "repairs", "input", "message"] as const;

/** A misspelt key would compare nothing and always hold, so it is an error. */
export function readPin(value: unknown): Pin | { cause: string } {
  if (!isObject(value)) return { cause: '"expect" must be an object' };
  const { outcome, reason, repairs, input } = value;
  const message = typeof value.message === "string" ? value.message.split("\n") : value.message;
  const stray = Object.keys(value).find((key) => !PIN_KEYS.some((known) => known === key));
  if (stray !== undefined) {
    return { cause: `"expect" takes ${PIN_KEYS.join(", ")}, but not "${cut(stray, 60)}"` };
  }
  if (outcome !== "valid" && outcome !== "repaired" && outcome !== "invalid") {
    return { cause: '"expect.outcome" must be "valid", "repaired" or "invalid"' };
  }
  if (reason !== undefined && typeof reason !== "string") {
    return { cause: '"expect.reason" must be a string' };
  }
  if (repairs !== undefined && !isTextList(repairs)) {
    return { cause: '"expect.repairs" must be a list of strings' };
  }
  if (message !== undefined && !isTextList(message)) {
    return { cause: '"expect.message" must be a list of lines' };
  }
  return { outcome, reason, repairs, input, message };
}

export function pinState(call: Call): PinState {
  if (!call.case?.pin) return "none";
  return driftedKeys(call.case.pin, outcomeOf(call)).length === 0 ? "holds" : "drifted";
}

/** The first part of a pin that no longer holds. */
export function driftRange(call: Call): Range {
  const keys = call.case?.pin ? driftedKeys(call.case.pin, outcomeOf(call)) : [];
  return call.record.rangeAt([...call.path, "expect", ...keys.slice(0, 1)]);
}

/** The pin and what happens now, as two texts to compare. They hold the same keys. */
export function pinDiff(call: Call): { expected: string; actual: string } {
  const pin = call.case?.pin;
  const now = outcomeOf(call);
  const shared = PIN_KEYS.filter((key) => pin?.[key] !== undefined).map((key) => [key, now[key]]);
  const actual = pin?.outcome === now.outcome ? Object.fromEntries(shared) : pinFor(call);
  return { expected: `${showJson(pin ?? {}, 2)}\n`, actual: `${showJson(actual, 2)}\n` };
}

/** What was pinned and what happens now, in one line. */
export function describeDrift(call: Call): string {
  const pin = call.case?.pin ?? { outcome: "" };
  const now = outcomeOf(call);
  if (call.verdict.outcome === "unchecked") {
    return `Pinned ${pin.outcome}, but the call can no longer be checked. ${call.verdict.why}`;
  }
  const [key = "outcome"] = driftedKeys(pin, now);
  if (key === "outcome") {
    const summary = ({ outcome, reason, repairs = [] }: Pin): string =>
      `${outcome} ${reason || repairs.length > 0 ? `(${cut(reason ?? repairs.join(", "), 200)})` : ""}`.trim();
    return `Pinned ${summary(pin)}, but now it is ${summary(now)}.`;
  }
  const line = Math.max(
    0,
    [...(pin.message ?? []), undefined].findIndex((text, at) => text !== now.message?.[at]),
  );
  const [was, is] = [pin, now].map((side) =>
    cut(showJson((key === "message" ? side.message?.[line] : side[key]) ?? null), 300),
  );
  return `Pinned ${key === "message" ? `line ${line + 1} of the message` : key} ${was}, but now it is ${is}.`;
}

/** Writes the call's outcome as its pin. Nothing for a pin that holds or a call that is not checked. */
export function pinEdits(call: Call): TextEdit[] {
  if (!call.case || call.verdict.outcome === "unchecked" || pinState(call) === "holds") return [];
  return setProperty(call.record, call.path, "expect", pinFor(call));
}

function pinFor(call: Call): Pin {
  const { input, repairs, ...rest } = outcomeOf(call);
  const repaired = rest.outcome === "repaired";
  // A valid call's input is its arguments, so it is pinned only where someone chose to.
  const pinsInput = (repaired || call.case?.pin?.input !== undefined) && isShallow(input);
  return { ...rest, repairs: repaired ? repairs : undefined, input: pinsInput ? input : undefined };
}

function outcomeOf({ verdict }: Call): Pin {
  switch (verdict.outcome) {
    case "unchecked":
      return { outcome: "unchecked" };
    case "valid":
      return { outcome: "valid", repairs: [], input: verdict.input };
    case "repaired":
      return {
        outcome: "repaired",
        repairs: verdict.repairs.map(repairLabel),
        input: verdict.input,
      };
    case "invalid":
      return { outcome: "invalid", reason: verdict.reason, message: verdict.message.split("\n") };
  }
}

function driftedKeys(pin: Pin, now: Pin): (keyof Pin)[] {
  return PIN_KEYS.filter((key) => {
    if (pin[key] === undefined || equalJson(pin[key], now[key])) return false;
    // A number such as 1e999 is pinned as JSON writes it.
    return (
      key !== "input" ||
      now.input === undefined ||
      !isShallow(now.input) ||
      !equalJson(pin.input, JSON.parse(JSON.stringify(now.input)))
    );
  });
}
