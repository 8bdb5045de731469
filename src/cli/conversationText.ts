import { stripVTControlCharacters } from "node:util";
import { cut, plural } from "../core/json";
import { printable } from "../io/printable";
import { describeOutcome, nameOf } from "../runs/findings/words";
import { isOnlyObserved } from "../runs/follow/summary";
import { fieldsIn } from "../runs/view/fields";
import { describeMessage, describePlace, isFailure, type RowMark } from "../runs/view/rows";
import type { FullRow, Transcript } from "../runs/view/transcript";
import { paint } from "./terminal";

const SIGNS: Record<RowMark, [sign: string, style: Parameters<typeof paint>[0]]> = {
  system: ["#", "dim"],
  user: [">", "bold"],
  assistant: ["<", "bold"],
  rewrite: ["~", "dim"],
  ran: ["✓", "green"],
  open: ["·", "dim"],
  repaired: ["±", "blue"],
  loop: ["↻", "yellow"],
  aborted: ["■", "yellow"],
  refused: ["⊘", "red"],
  failed: ["✗", "red"],
};

const MAX_LINE_LENGTH = 200;

export function headText({ run, conversation, note }: Transcript): string {
  const { replies, calls } = conversation;
  const facts = [
    describeOutcome(conversation),
    plural(replies.length, "turn"),
    plural(calls, "call"),
  ];
  const title = paint("bold", printable(`${nameOf(conversation)} of ${run.id}`));
  return `${title} · ${facts.filter(Boolean).join(" · ")}\n${note ? `${note}\n` : ""}\n`;
}

/** Unless it is wanted in `full`, a long text shows only its first and last lines. */
export function rowText(row: FullRow, { run }: Transcript, full: boolean): string {
  const { step, mark, title, status, own, output, sent } = row;
  const block = (label: string, text: string | undefined, shown: number): string[] => {
    if (!text) return [];
    const all = stripVTControlCharacters(text).trim().split(/\r?\n/);
    const left = all.length - 2 * shown;
    const kept =
      full || left < 2
        ? all
        : [...all.slice(0, shown), `… ${left} more lines`, ...all.slice(-shown)];
    const lines = kept.map((line) =>
      printable(
        (full
          ? line
          : cut(
              line,
              isFailure(row) || step.type !== "call" ? 5 * MAX_LINE_LENGTH : MAX_LINE_LENGTH,
            )
        ).replaceAll("\t", "    "),
      ),
    );
    if (label === "") return lines;
    const name = paint("dim", `${printable(label)}:`);
    return lines.length === 1
      ? [`${name} ${lines[0]}`]
      : [name, ...lines.map((line) => `  ${line}`)];
  };
  const fields = sent === undefined ? [] : (fieldsIn(sent) ?? [["arguments, as sent", sent]]);
  const body = [
    ...(full ? block("reasoning", own.reasoning, 0) : []),
    ...(step.type === "result" ? [] : block("", own.text, step.type === "system" ? 1 : 8)),
    ...(step.type === "error" ? block("most likely at fault", own.detail, 20) : []),
    ...fields.flatMap(([name = "", value]) => block(name, value, 3)),
    ...block("repaired to", own.repaired, 6),
    ...block(describeMessage(step, isOnlyObserved(run)), own.message, 20),
    ...block("result", output?.text, output?.result === "failed" ? 6 : 1),
  ];
  const [sign, style] = SIGNS[mark];
  const head = [
    paint(style, `${sign} ${printable(title)}`),
    printable(status.join(" · ")),
    describePlace(step) && paint("dim", describePlace(step)),
  ];
  return `${[head.filter(Boolean).join("  "), ...body.map((line) => `    ${line}`.trimEnd())].join("\n")}\n`;
}
