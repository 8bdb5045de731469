import type { JsonObject, Path } from "../../core/json";
import { isObject, nonEmpty, valueAt } from "../../core/json";

const STEP = /\.([^.[]+)|\[(\d+)\]|\[(["'])((?:\\.|(?!\3)[^\\])*)\3\]/gy;

/** Arguments that Vertex streams as values, each with its JSON Path. */
export class PartialArguments {
  readonly value: JsonObject;
  /** The paths of strings that have more to come. */
  private readonly continuing = new Set<string>();

  constructor(start: unknown) {
    this.value = isObject(start) ? structuredClone(start) : {};
  }

  get isOpen(): boolean {
    return this.continuing.size > 0;
  }

  /** False if the piece has no place in the arguments. */
  add(piece: JsonObject): boolean {
    const written = nonEmpty(either(piece, "jsonPath")) ?? "";
    const path = parsePath(written);
    if (!path) return false;
    const text = either(piece, "stringValue");
    const soFar = this.continuing.delete(written) ? valueAt(this.value, path) : undefined;
    if (either(piece, "willContinue") === true) this.continuing.add(written);
    if (typeof text === "string") return this.set(path, (nonEmpty(soFar) ?? "") + text);
    const scalar = either(piece, "numberValue") ?? either(piece, "boolValue");
    if (scalar !== undefined && scalar !== null) return this.set(path, scalar);
    // A piece with no value only ends a string.
    const isNull = "nullValue" in piece || piece.null_value === "NULL_VALUE";
    return !isNull || this.set(path, null);
  }

  private set(path: Path, value: unknown): boolean {
    let holder: unknown = this.value;
    for (const [depth, key] of path.entries()) {
      const fits =
        typeof key === "number" ? Array.isArray(holder) && key <= holder.length : isObject(holder);
      if (!fits) return false;
      const next = path[depth + 1];
      const child =
        next === undefined
          ? value
          : (valueAt(holder, [key]) ?? (typeof next === "number" ? [] : {}));
      // Assigning to `__proto__` would not make a field.
      Object.defineProperty(holder, key, {
        value: child,
        enumerable: true,
        writable: true,
        configurable: true,
      });
      holder = child;
    }
    return true;
  }
}

/** `$.edits[0]['old text']`. Undefined for a path that names no single field. */
function parsePath(written: string): Path | undefined {
  const steps = written.startsWith("$") ? [...written.slice(1).matchAll(STEP)] : [];
  if (steps.length === 0 || steps.map(([step]) => step).join("") !== written.slice(1))
    return undefined;
  return steps.map(
    ([, name, index, , quoted = ""]) =>
      name ?? (index ? Number(index) : quoted.replace(/\\(["'\\])/g, "$1")),
  );
}

const SNAKE_CASE = {
  boolValue: "bool_value",
  finishMessage: "finish_message",
  finishReason: "finish_reason",
  jsonPath: "json_path",
  modelVersion: "model_version",
  numberValue: "number_value",
  partialArgs: "partial_args",
  responseId: "response_id",
  stringValue: "string_value",
  willContinue: "will_continue",
};

/** The REST API writes `finishReason`, and the Python SDK's dumps `finish_reason`. */
export function either(node: JsonObject, key: keyof typeof SNAKE_CASE): unknown {
  return node[key] ?? node[SNAKE_CASE[key]];
}
