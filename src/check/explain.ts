import { cut, isShallow, isWritable, parseJson } from "../core/json";
import { isOfWholeCall } from "../core/judgeCall";
import { repairText } from "../core/repairs/asText";
import type { AppliedRepair } from "../core/verdict";
import { block, code, plain } from "../io/markdown";
import { showJson } from "../json/print";
import { pathFrom } from "../project/workspace";
import type { Detail } from "../runs/detailLine";
import type { Advisory } from "./advice/advisory";
import { type CheckedCall, OUTCOME_WORDS } from "./call";
import { explainCode, HOW_TO_GET_TOOLS, IN_AGENT } from "./catalog";
import { exactArguments } from "./exactArguments";
import { describeDrift, pinState } from "./fixtures/pin";
import { MASKED } from "./masked";
import { lacksArguments } from "./rejection";
import { wayToSchema } from "./wayToSchema";

const MAX_REPAIRS = 8;

/** A call's outcome as paragraphs of Markdown, the heading first. `path` is its file. */
export function explainCall(
  call: CheckedCall,
  advisories: readonly Advisory[],
  path: string,
): string[] {
  const { verdict, name: tool, model, options, history, definition } = call;
  const pin = pinState(call);
  const facts = [
    code(tool),
    model && code(model),
    options.profile === "standard" && "standard profile",
    definition &&
      `defined in ${definition.file ? code(pathFrom(path, definition.file)) : "this file"}`,
    history && "history",
    pin === "holds" && "pin holds",
  ];
  const notes = advisories.slice(0, 5).map(({ message }) => message);
  return [
    [`**${OUTCOME_WORDS[verdict.outcome]}**`, ...facts].filter(Boolean).join(" · "),
    ...(pin === "drifted" ? [`**The pin has drifted.** ${plain(describeDrift(call))}`] : []),
    ...(call.asLogged && verdict.outcome !== "unchecked"
      ? [`The verdict is on what the agent logged. ${plain(call.asLogged)}`]
      : []),
    ...(call.masked && verdict.outcome !== "unchecked" ? [MASKED] : []),
    ...explainObserved(call),
    ...explainVerdict(call),
    ...(notes.length > 0 ? [notes.map((note) => `- ${plain(note)}`).join("\n")] : []),
  ];
}

function explainObserved({ isObserved, result, verdict, rejection }: CheckedCall): string[] {
  const isOwnVerdict =
    verdict.outcome === "repaired" ||
    (verdict.outcome === "invalid" && verdict.message !== rejection?.error);
  const sentences = [
    result && IN_AGENT[result],
    isObserved && isOwnVerdict && "What follows is what Toolmend would have done.",
  ].filter(Boolean);
  return sentences.length > 0 ? [sentences.join(" ")] : [];
}

function explainVerdict(call: CheckedCall): string[] {
  const { verdict, rejection } = call;
  switch (verdict.outcome) {
    case "unchecked": {
      const way = wayToSchema(call);
      if (!way) return [plain(verdict.why)];
      // The general advice is Markdown, and any other has names from the file.
      return [plain(verdict.why), way === HOW_TO_GET_TOOLS ? way : plain(way)];
    }
    case "invalid":
      return [
        verdict.message === rejection?.error
          ? `${code(verdict.reason)}: the agent refused it${lacksArguments(call) ? ", and did not log its arguments" : ""}. Its error was:`
          : `${code(verdict.reason)}: the tool does not run. The model gets:`,
        block(verdict.message, "text"),
      ];
    case "valid":
      return ["The tool gets the input as sent:", inputBlock(call, verdict.input)];
    case "repaired": {
      const more = verdict.repairs.length - MAX_REPAIRS;
      return [
        ...verdict.repairs.slice(0, MAX_REPAIRS).flatMap(explainApplied),
        ...(more > 0 ? [`… and ${more} more.`] : []),
        "The tool gets:",
        inputBlock(call, verdict.input),
      ];
    }
  }
}

function explainApplied({ kind, field, before, after }: AppliedRepair): string[] {
  if (before === undefined) return [explainRepair(kind, field)];
  const show = (value: unknown): string =>
    value === undefined ? "(no key)" : cut(showJson(value), 300);
  return [
    explainRepair(kind, field),
    block(`- before: ${show(before)}\n+ after:  ${show(after)}`, "diff"),
  ];
}

function explainRepair(kind: string, field: string): string {
  return `${code(kind)}${field ? ` on ${code(field)}` : ""}: ${plain(explainCode(kind))}`;
}

/** The input as the proxy writes it, where parsing has rounded a number in it. */
function exactInput(call: CheckedCall): string | undefined {
  const { verdict } = call;
  if (!("input" in verdict) || !isShallow(verdict.input) || isWritable(verdict.input))
    return undefined;
  const repairs = verdict.outcome === "repaired" ? verdict.repairs : [];
  return repairText(
    sentText(call),
    repairs.filter((repair) => !isOfWholeCall(repair)),
  );
}

function sentText(call: CheckedCall): string {
  const { arguments: sent } = call;
  return typeof sent === "string" ? sent : (exactArguments(call) ?? showJson(sent));
}

/** A hover is short, so a small input stays on one line. */
function inputBlock(call: CheckedCall, input: object): string {
  const exact = exactInput(call);
  if (exact !== undefined) return block(cut(exact, 1500), "json");
  const compact = showJson(input);
  return block(compact.length <= 160 ? compact : cut(showJson(input, 2), 1500), "json");
}

/** An event that holds no arguments, in words. `captureGuide` is the address of the page on capturing them. */
export function explainEvent(
  { outcome, tool, model, repairs, reason, fields }: Detail,
  captureGuide: string,
): string[] {
  return [
    `**${OUTCOME_WORDS[outcome]}** · ${code(tool)} · ${code(model)}`,
    ...repairs.slice(0, MAX_REPAIRS).map(({ kind, field }) => explainRepair(kind, field)),
    ...(reason ? [`${code(reason)}: ${plain(explainCode(reason))} The tool did not run.`] : []),
    ...(fields.length > 0 ? [`Failing fields: ${fields.slice(0, 20).map(code).join(", ")}`] : []),
    `This event holds no arguments, so there is nothing to preview or save. [How a harness captures them](<${captureGuide}>)`,
  ];
}

/** What a preview shows of a call. */
export type Preview =
  | { shows: "message"; message: string }
  | { shows: "diff"; sent: string; repaired: string }
  | { shows: "nothing"; why: string };

export function previewOf(call: CheckedCall): Preview {
  const { verdict, arguments: sent } = call;
  if (verdict.outcome === "invalid") return { shows: "message", message: verdict.message };
  if (verdict.outcome === "unchecked") {
    return { shows: "nothing", why: `This call was not checked. ${verdict.why}` };
  }
  if (verdict.outcome === "valid") {
    return {
      shows: "nothing",
      why: "This call is valid. It runs as sent, and the model gets no retry message.",
    };
  }
  const exact = exactInput(call);
  if (exact !== undefined) {
    return { shows: "diff", sent: `${sentText(call)}\n`, repaired: `${exact}\n` };
  }
  const parsed = typeof sent === "string" ? parseJson(sent) : sent;
  return {
    shows: "diff",
    sent: `${parsed === undefined ? sent : showJson(parsed, 2)}\n`,
    repaired: `${showJson(verdict.input, 2)}\n`,
  };
}
