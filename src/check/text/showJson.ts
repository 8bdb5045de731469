import { MAX_NESTING } from "../../runs/text";

/** `JSON.stringify` recurses, and a model may nest a field that no schema follows without end. */
export function isShallow(value: unknown, levels: number = MAX_NESTING / 2): boolean {
  if (typeof value !== "object" || value === null) return true;
  if (levels === 0) return false;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    if (!isShallow(child, levels - 1)) return false;
  }
  return true;
}

export function showJson(value: unknown, indent?: number): string {
  return isShallow(value) ? JSON.stringify(value, null, indent) : "(nested too deeply to show)";
}
