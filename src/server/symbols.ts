import { type DocumentSymbol, SymbolKind } from "vscode-languageserver";
import { describeVerdict, rangeOf, titleOf } from "../check/call";
import { pinState } from "../check/fixtures/pin";
import { cut } from "../core/json";
import { printable } from "../io/printable";
import type { CheckedDocument } from "./file";

export function symbols(file: CheckedDocument): DocumentSymbol[] | null {
  const cases = file.calls.filter((call) => call.case);
  if (cases.length === 0) return null;
  return cases.map((call) => {
    const range = rangeOf(call);
    const pin = pinState(call);
    return {
      name: printable(cut(titleOf(call), 200)).trim() || "(unnamed)",
      detail: `${describeVerdict(call.verdict)}${pin === "none" ? "" : ` · pin ${pin}`}`,
      kind: SymbolKind.Event,
      range,
      selectionRange: { start: range.start, end: range.start },
    };
  });
}
