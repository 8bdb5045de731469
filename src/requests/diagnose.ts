import type { ModelRequest } from "../apis/request";
import type { Words } from "../formats/messages";
import { isRejectedBy, onePerPlace, type RequestFault, type Rule } from "./fault";
import { HISTORY_RULES } from "./historyRules";
import { faultsOf, RULES } from "./mend";
import { providersBy } from "./providers";

/** No mend would help. Gemini answers a bad key with 400, and Anthropic an empty account. */
const OTHER_CAUSE =
  /context[ _-](length|window|size)|(prompt|input) is too long|too many tokens|token count|api[ _-]?key|credit|billing|quota/i;
const ABOUT_CALLS =
  /tool|function|argument|schema|grammar|pattern|template|messages?\b|\brole\b|json/i;

const VAGUE = /^$|(bad|invalid|malformed) request|provider returned/i;

export interface Diagnosis {
  /** What the error most likely means. */
  faults: RequestFault[];
  /** Those of the faults, and all of their provider's, since one mend can bring about the next fault. */
  rules: Set<Rule>;
  /** Nothing points at them. They are worth a try, and no blame. */
  isGuess: boolean;
}

/** Finds the cause of an error in the request itself. The error's words only choose among what is found there. */
export function diagnose(request: ModelRequest, error: Words, host?: string): Diagnosis {
  const found = mayBeOfRequest(request, error) ? faultsOf(request) : [];
  const providers = providersBy({ host, model: request.model, error: error.text });
  const isNamed = ({ clue = "" }: RequestFault): boolean =>
    clue.length > 3 && error.text.includes(clue);
  const isRejected = ({ rule }: RequestFault): boolean => isRejectedBy(rule, providers);
  const uncommon = found.filter(({ rule }) => !rule.isCommon);
  const evidence = [
    uncommon.filter((fault) => isRejected(fault) || isNamed(fault)),
    found.filter(isNamed),
  ];
  const guesses =
    ABOUT_CALLS.test(error.text) || VAGUE.test(error.text)
      ? [found.filter(isRejected), uncommon]
      : [];
  const likely = [...evidence, ...guesses].find((faults) => faults.length > 0) ?? [];
  // An error names only the first fault, and a provider that is not known may mind any in a history.
  const more =
    providers.length === 0 && likely.some(isOfHistory) ? uncommon.filter(isOfHistory) : [];
  const named = found.filter((fault) => isRejected(fault) && isNamed(fault));
  const rules = new Set([...likely, ...named, ...more].map(({ rule }) => rule));
  // Without its empty reply, a result may stand just before the user's message.
  const { empty, afterResult } = HISTORY_RULES;
  if (rules.has(empty) && isRejectedBy(afterResult, providers)) rules.add(afterResult);
  // A model's name alone is no reason to change what most requests have.
  const known = [
    ...providersBy({ host, error: error.text }),
    ...[...rules].flatMap(({ isCommon, providers: own }) => (isCommon && own !== "any" ? own : [])),
  ];
  for (const rule of likely.length > 0 ? RULES : [])
    if (isRejectedBy(rule, rule.isCommon ? known : [...known, ...providers])) rules.add(rule);
  const faults = onePerPlace(found.filter(({ rule }) => rules.has(rule)));
  return { faults, rules, isGuess: !evidence.includes(likely) };
}

function isOfHistory({ rule }: RequestFault): boolean {
  return rule.about === "history";
}

/** llama.cpp answers 500 to a history that it cannot read. A log may not give the status. */
function mayBeOfRequest({ body, api }: ModelRequest, { status = 400, text }: Words): boolean {
  if (OTHER_CAUSE.test(text)) return false;
  if (status === 500) return ABOUT_CALLS.test(text);
  const ours = ["model", "stream", "tools", api.history];
  const namesOtherKey = Object.keys(body).some(
    (key) => key.length > 4 && !ours.includes(key) && text.includes(key),
  );
  return (status === 400 || status === 422) && (!namesOtherKey || ABOUT_CALLS.test(text));
}
