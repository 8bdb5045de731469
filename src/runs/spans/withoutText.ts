import { type Detail, describeDetail } from "../detailLine";
import type { StepRecord } from "../steps/step";

const OTHER = "(other)";

/** A model can write a whole call where the name belongs. */
export function toolLabel(name: string): string {
  return /^[\w.:-]{1,128}$/.test(name) ? name : OTHER;
}

/** Up to the first key that may be data: one inside an object that is no list's item, or one that is no identifier. */
function plainField(field: string): string {
  return /^(\w{1,64}(\[\d+\](\.\w{1,64})?)*)?(?=$|[.[])/.exec(field)?.[0] ?? OTHER;
}

/** With nothing that a person or a model wrote, but for the names of tools and fields. */
export function withoutText(
  step: StepRecord,
  whole: Detail | undefined,
): [StepRecord, Detail | undefined] {
  const { text: _text, reasoning: _reasoning, message: _message, tool, namespace, ...rest } = step;
  const detail = whole && {
    ...whole,
    tool: toolLabel(whole.tool),
    fields: whole.fields.map(plainField),
    repairs: whole.repairs.map(({ kind, field }) => ({ kind, field: plainField(field) })),
  };
  const names = { tool: tool && toolLabel(tool), namespace: namespace && toolLabel(namespace) };
  const texts = {
    arguments: undefined,
    repaired: undefined,
    detail: detail && describeDetail(detail),
  };
  return [{ ...rest, ...names, ...texts }, detail];
}
