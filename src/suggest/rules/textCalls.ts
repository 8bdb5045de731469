import { groupBy } from "../../core/collections";
import { plural } from "../../core/json";
import { textCall } from "../../core/repairs/textCall";
import { kindsOf } from "../../runs/detailLine";
import { sizeOf, wholeGroups } from "../eventSet";
import { rejudge, wouldRun } from "../rejudge";
import type { Evidence, Proposal } from "../suggestion";

const TRAILING = { textCalls: "trailing" } as const;
const PARSER =
  "The server's tool parser is probably off, or is not this model's. vLLM needs --enable-auto-tool-choice and --tool-call-parser, SGLang --tool-call-parser, and llama.cpp --jinja.";
const RISK =
  'With "textCalls": "trailing", a call that a model only gives as an example at the end of its answer would run too.';

/** For each model whose calls keep arriving in its text. The setting is offered only if it rescues some. */
export function proposeForTextCalls({ groups, refused, context }: Evidence): Proposal[] {
  const inText = groups.filter(
    ({ group: { detail } }) =>
      detail.reason === "call-in-text" || kindsOf(detail).includes(textCall.kind),
  );
  const rescued = refused.filter(
    (call) => call.sent.inText && wouldRun(rejudge(call, context.settings, TRAILING)),
  );
  return [...groupBy(inText, ({ group }) => group.detail.model)].flatMap(([model, own]) => {
    const events = wholeGroups(own);
    if (sizeOf(events) < 2) return [];
    const helps =
      !context.unusable && rescued.some(({ event }) => event.group.detail.model === model);
    return {
      kind: "text-calls",
      tool: undefined,
      message: `${plural(sizeOf(events), "call")} of ${model} arrived in the reply's text`,
      action: `Turn on the server's tool parser${helps ? ", or set textCalls" : ""}`,
      advice: helps ? [PARSER, RISK] : [PARSER],
      change: helps ? TRAILING : undefined,
      events,
      sampled: false,
    };
  });
}
