import { isObject } from "../core/json";

/** What a benchmark's record says of the task that its conversation was for. */
export interface Task {
  is: "task";
  name: string | undefined;
  passed: boolean | undefined;
  reward: number | undefined;
}

const NAME_KEYS = ["task_id", "task_name", "instance_id"];
const PASS_KEYS = ["passed", "pass", "success", "resolved", "is_correct"];

/** Undefined for a record that names no task and gives no outcome. A reward of 1 is a pass. */
export function taskIn(record: unknown): Task | undefined {
  if (!isObject(record)) return undefined;
  const id = NAME_KEYS.map((key) => record[key]).find(isName);
  const reward = typeof record.reward === "number" ? record.reward : undefined;
  // A request's log may say `success` of the request, and names its model.
  const flags = "model" in record && id === undefined ? [] : PASS_KEYS.map((key) => record[key]);
  const passed =
    flags.find((flag) => typeof flag === "boolean") ??
    (reward === undefined ? undefined : reward >= 1);
  if (id === undefined && passed === undefined) return undefined;
  const trial = isName(record.trial) ? `, trial ${record.trial}` : "";
  const name =
    id === undefined ? undefined : `${typeof id === "number" ? "task " : ""}${id}${trial}`;
  return { is: "task", name, passed, reward };
}

function isName(value: unknown): boolean {
  return typeof value === "string" || typeof value === "number";
}
