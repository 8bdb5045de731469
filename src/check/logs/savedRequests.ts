import { APIS } from "../../apis";
import { ModelRequest } from "../../apis/request";
import { equalJson, isObject, valueAt, writeJson } from "../../core/json";
import { type Exchange, holdsReply, siteOfRequest } from "../../formats/exchange";
import { roleOf, type Words } from "../../formats/messages";
import { recordOf } from "../../project/definition";
import { diagnose } from "../../requests/diagnose";
import { isRejectedBy, listFaults, onePerPlace, type RequestFault } from "../../requests/fault";
import { faultsOf } from "../../requests/mend";
import { type ProviderName, providersBy, whoRejects } from "../../requests/providers";
import type { Checked, Finding } from "../call";

const MAX_PER_REQUEST = 20;

/** Finds what is wrong with each request that a log shows as rejected, and with those of a file that has no reply. */
export class SavedRequests {
  private waiting: Exchange | undefined;
  private hasReplies = false;
  private readonly answered = new WeakSet<Exchange>();
  /** What is wrong with requests that have no reply so far. */
  private readonly held = new Set<Checked>();
  private readonly heldFor = new WeakMap<Exchange, Checked>();

  constructor(
    private readonly providers: readonly ProviderName[] | undefined,
    /** A file that was only come across may keep a bad request on purpose. */
    private readonly isNamed: boolean,
  ) {}

  add(exchange: Exchange, into: Checked): void {
    const { request, error, requestId, hasResponse } = exchange;
    if (typeof request?.model === "string" && !exchange.isTranscript) {
      if (!goesOnFrom(this.waiting, exchange)) this.holdWaiting();
      this.waiting = exchange;
    }
    if (!error && !hasResponse) return;
    const { waiting } = this;
    const isOwn = !requestId || !waiting?.requestId || requestId === waiting.requestId;
    const asked = exchange.answers ?? (isOwn ? waiting : undefined);
    // An error that stands for a reply is the model's doing.
    if (asked && error && !holdsReply(exchange) && !this.answered.has(asked))
      this.report(asked, into, error);
    if (asked) this.answered.add(asked);
    const held = asked && this.heldFor.get(asked);
    if (held) this.held.delete(held);
    this.hasReplies = true;
    this.waiting = undefined;
  }

  end(into: Checked): void {
    this.holdWaiting();
    for (const { findings, requests } of this.held) {
      into.findings.push(...findings);
      if (requests) into.requests = (into.requests ?? 0) + requests;
    }
  }

  private holdWaiting(): void {
    const { waiting } = this;
    // One that ends in the model's turn is a conversation that was saved with its reply.
    if (!waiting || this.hasReplies || roleOf(waiting.conversation?.at(-1)) === "model") return;
    const checked = { calls: [], findings: [] };
    this.report(waiting, checked);
    this.held.add(checked);
    this.heldFor.set(waiting, checked);
  }

  private report(exchange: Exchange, into: Checked, error?: Words): void {
    const [request, site] = [requestIn(exchange), siteOfRequest(exchange)];
    if (!request || !site) return;
    const providers = this.providers ?? providersBy({ model: request.model });
    const diagnosis = error && diagnose(request, error);
    if (diagnosis?.isGuess) return;
    const faults = diagnosis
      ? diagnosis.faults
      : faultsOf(request).filter(({ rule }) =>
          providers.length > 0 ? isRejectedBy(rule, providers) : !rule.isCommon && !rule.varies,
        );
    if (!error && this.isNamed) into.requests = (into.requests ?? 0) + 1;
    const findingOf = (fault: RequestFault): Finding => {
      const { code, providers: own, isCommon, varies } = fault.rule;
      const isKnown =
        own === "any" || this.providers?.length || (providers.length > 0 && !isCommon);
      const who =
        own === "any"
          ? "Most providers reject"
          : whoRejects(own.filter((name) => providers.length === 0 || providers.includes(name)));
      const verdict = error
        ? "This is most likely why the request was rejected."
        : `${who} that${varies ? " in some versions" : ""}.`;
      return {
        severity: this.isNamed && (error || (isKnown && !varies)) ? "error" : "warning",
        code,
        message: `${listFaults([fault], "problem")} ${verdict}`,
        range: recordOf(site).rangeAt([...site.path, ...fault.path]),
        isOfRequest: true,
      };
    };
    into.findings.push(...onePerPlace(faults).slice(0, MAX_PER_REQUEST).map(findingOf));
  }
}

/** An agent that has gone on from a request got a reply to it. */
function goesOnFrom(earlier: Exchange | undefined, { conversation = [] }: Exchange): boolean {
  const before = earlier?.conversation ?? [];
  return before.length < conversation.length && equalJson(before[0], conversation[0]);
}

/** Undefined unless it is in the form of an API whose rules are known. */
function requestIn({ request: body = {} }: Exchange): ModelRequest | undefined {
  const api = APIS.find(({ isRequest }) => isRequest(body));
  const text = api && writeJson(body);
  if (!api || !text) return undefined;
  const request = new ModelRequest(api, text);
  // Frameworks log messages of their own beside OpenAI's tools, and Ollama takes any history.
  const isInOtherForm = (item: unknown): boolean =>
    (api.history === "messages" && valueAt(item, ["role"]) === undefined) ||
    isObject(valueAt(item, ["tool_calls", 0, "function", "arguments"]));
  return request.history.some(isInOtherForm) ? undefined : request;
}
