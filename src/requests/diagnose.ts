import type { ModelRequest } from "../apis/request";
import type { Words } from "../formats/messages";
import { isRejectedBy, onePerPlace, type RequestFault, type Rule } from "./fault";
import { faultsOf, RULES } from "./mend";
import { providersBy } from "./providers";

/** No mend would help. Gemini answers a bad key with 400, and Anthropic an empty account. */
const OTHER_CAUSE =
  /context[ _-](length|window|size)|(prompt|input) is too long|too many tokens|token count|api[ _-]?key|credit|billing|quota/i;
const ABOUT_CALLS =
  /tool|function|argument|schema|grammar|pattern|template|messages?\b|\brole\b|json/i;

export interface Diagnosis {
  /** What the error most likely means. */
  faults: RequestFault[];
  /** Those of the faults, and all of their provider's, since one mend can bring about the next fault. */
  rules: Set<Rule>;
}

/** Finds the cause of an error in the request itself. The error's words only choose among what is found there. */
export function diagnose(request: ModelRequest, error: Words, host?: string): Diagnosis {
  const found = mayBeOfRequest(request, error) ? faultsOf(request) : [];
  const providers = providersBy({ host, model: request.model, error: error.text });
  const isNamed = ({ clue = "" }: RequestFault): boolean =>
    clue.length > 3 && error.text.includes(clue);
  const uncommon = found.filter(({ rule }) => !rule.isCommon);
  const likely =
    [
      [...found.filter(({ rule }) => isRejectedBy(rule, providers)), ...uncommon.filter(isNamed)],
      found.filter(isNamed),
      uncommon,
    ].find((faults) => faults.length > 0) ?? [];
  // An error names only the first fault, and a provider that is not known may mind any in a history.
  const more =
    providers.length === 0 && likely.some(isOfHistory) ? uncommon.filter(isOfHistory) : [];
  const suspects = new Set([...likely, ...more].map(({ rule }) => rule));
  const implied = [...suspects].flatMap(({ isCommon, providers: own }) =>
    isCommon && own !== "any" ? own : [],
  );
  const own =
    suspects.size > 0 ? RULES.filter((rule) => isRejectedBy(rule, [...providers, ...implied])) : [];
  const rules = new Set([...suspects, ...own]);
  return { faults: onePerPlace(found.filter(({ rule }) => rules.has(rule))), rules };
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
