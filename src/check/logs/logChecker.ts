import { isBlank, isObject, isTextList, type JsonObject, nonEmpty, valueAt } from "../../core/json";
import { qualifiedName } from "../../core/names";
import { profileOf } from "../../core/repairs/profiles";
import type { ToolCall } from "../../core/types";
import type { Exchange, FoundDefinition, FoundText } from "../../formats/exchange";
import type { FoundCall, Site } from "../../formats/format";
import { type CallsInText, callsInText, offerOf } from "../../formats/replyText";
import { Scanner } from "../../formats/scanner";
import { rangeInString } from "../../json/locate";
import type { JsonRecord } from "../../json/record";
import { SessionLog } from "../../logs/session";
import { type Definition, recordOf, toDefinition } from "../../project/definition";
import { type FileContext, type Lookup, sourceOf } from "../../project/fileContext";
import { KNOWN_FORMATS, SESSION_READERS } from "../../project/knownFormats";
import { readSettings } from "../../project/settings";
import type { Discovery } from "../../project/sources";
import { isObservedEvent } from "../../runs/eventFormat";
import {
  type Checked,
  type CheckedCall,
  checkCall,
  type Finding,
  problemAt,
  type ToolFinder,
  type ToolLookup,
  toolboxFor,
} from "../call";
import { holdsMask } from "../masked";
import type { Ledger, Log } from "./ledger";
import { BUILT_IN, findOffered, lookupOf, notOffered, offeredTools, rank } from "./offeredTools";
import { RequestPairing } from "./requestPairing";
import { SavedRequests } from "./savedRequests";

const KEPT_DEFINITIONS = 4;
const OTHER_TURN = {
  unchecked: "The request of its own turn is not in the log, and this later one lacks the tool.",
};
const THIS_FILE = [[sourceOf("this file", [])]];

/** Checks the records of one log, in order. */
export class LogChecker implements Log {
  private readonly scanner = new Scanner(KNOWN_FORMATS);
  private readonly session = new SessionLog(SESSION_READERS);
  /** The last few definitions of each name, since a stream may end after later requests. */
  private readonly earlierTools = new Map<string, FoundDefinition[]>();
  private latestRequest: Exchange | undefined;
  private earlierModel: string | undefined;
  private readonly requests = new RequestPairing();
  private readonly answered = new WeakSet<Exchange>();
  private readonly quotes = new WeakMap<Exchange, CheckedCall[]>();
  private readonly saved: SavedRequests;
  private readonly lookups = new Map<string, Lookup>();

  constructor(
    private readonly context: FileContext,
    private readonly ledger: Ledger,
    discovery: Discovery,
  ) {
    this.saved = new SavedRequests(context.providers, discovery === "named");
  }

  get path(): string {
    return this.context.path;
  }

  /** The last definition of each name in the file so far. */
  get definitions(): Definition[] {
    return [...this.earlierTools.values()].flatMap((kept) => kept.slice(-1)).map(toDefinition);
  }

  read(record: JsonRecord, into: Checked): void {
    for (const found of this.scanner.scanItems(record.value, record)) {
      // With more in the item, the scanner has already gone past this point.
      const [only, more] = found;
      const asked = only && !more && this.requests.brokenOffBy(only);
      if (asked) {
        const soFar = this.scanner.breakOff(asked.requestId, !only.request);
        this.add({ ...soFar, answers: asked }, into);
      }
      for (const exchange of this.session.follow(record.value, record, found))
        this.add(exchange, into);
    }
  }

  loseEvent(): void {
    this.scanner.loseEvent();
  }

  end(into: Checked): void {
    this.add(this.session.end(), into);
    for (const exchange of this.scanner.end()) this.add(exchange, into);
    this.saved.end(into);
  }

  toolsFor(found: FoundCall, exchange: Exchange, isTranscript: boolean): ToolFinder {
    if (found.message === undefined || exchange.definitions.length === 0)
      return this.finderFor(found, exchange);
    const offered = this.offeredIn(exchange);
    if (isTranscript || found.builtIn || !("toolNames" in offered.lookUp(found))) return offered;
    // Tools change within a conversation, as at a hand-off to another agent.
    const earlier = this.lookUpEarlier(found, qualifiedName(found));
    const lookup = "definition" in earlier ? earlier : OTHER_TURN;
    return { ...offered, lookUp: (named) => (named === found ? lookup : offered.lookUp(named)) };
  }

  offeredIn({ definitions }: Exchange): ToolFinder {
    const { unusable } = this.context;
    const offered = offeredTools(definitions);
    return unusable ? { ...offered, lookUp: () => ({ unusable }) } : offered;
  }

  check(found: FoundCall, exchange: Exchange, tools: ToolFinder): CheckedCall {
    const { site, message, captured } = found;
    const isQuote = message !== undefined;
    const history = isQuote && (exchange.hasResponse || this.answered.has(exchange));
    const own = captured && readSettings(captured);
    // A recorder writes settings on a call in full, in place of the run's.
    const settings = own && !("cause" in own) && own.profile ? own : this.context.settings;
    const masked = valueAt(captured ?? recordOf(site).value, ["masked"]) === true;
    const isObserved = !captured || isObservedEvent(valueAt(recordOf(site).value, site.path));
    if (masked) found.masked = holdsMask(found.arguments);
    const checked = checkCall(
      found,
      { path: site.path, history, isObserved, spanId: exchange.spanId, case: undefined },
      tools,
      settings,
    );
    if (isQuote && !history) {
      const quotes = this.quotes.get(exchange) ?? [];
      this.quotes.set(exchange, quotes);
      quotes.push(checked);
    }
    return checked;
  }

  /** What a request quotes is history once the log shows its response, in whichever record. */
  private markAnswered(request: Exchange): void {
    this.answered.add(request);
    for (const call of this.quotes.get(request) ?? []) call.history = true;
    this.quotes.delete(request);
  }

  private add(exchange: Exchange, into: Checked): void {
    for (const found of exchange.definitions) this.remember(found, exchange);
    if (exchange.lostEvent) into.findings.push(lostEventProblem(exchange.lostEvent));
    this.requests.pair(exchange);
    if (exchange.answers && (exchange.hasResponse || exchange.error))
      this.markAnswered(exchange.answers);
    this.saved.add(exchange, into);
    if (exchange.request) this.latestRequest = exchange;
    for (const text of exchange.texts) this.readText(text, exchange, into);
    exchange.calls = exchange.calls.filter(
      (found) => !found.plain || "definition" in this.lookUp(found, exchange),
    );
    for (const found of exchange.calls) found.model = this.modelOf(found, exchange);
    into.holdsCalls ||= exchange.calls.length > 0;
    this.ledger.add(exchange, this);
    this.earlierModel = exchange.requestModel ?? exchange.otherModel ?? this.earlierModel;
  }

  private readText(text: FoundText, exchange: Exchange, into: Checked): void {
    const asked = exchange.request
      ? exchange
      : (exchange.answers ?? this.requests.lastWithTools ?? this.latestRequest);
    // Some agents offer no tools, and read calls from the text themselves.
    if (asked?.definitions.length === 0) return;
    // A model drafts in its reasoning the very call that it then makes.
    if (text.hasCalls && isBlank(text.answer)) return;
    const { site } = text;
    const { settings } = this.context;
    const tools = toolboxFor(this.finderFor({ name: "", site }, exchange));
    const { choice, requiresCall, wantsJson } = offerOf(asked?.request);
    const isForbidden = choice === "none";
    // A tracing tool may keep a reply's calls apart from its text.
    const hasCalls = text.hasCalls || exchange.calls.some(({ message }) => message === undefined);
    const offer = { tools, choice: isForbidden ? undefined : choice, requiresCall, wantsJson };
    const found = callsInText({ ...text, hasCalls }, offer, settings);
    if (!found) return;
    if (
      profileOf(settings).readsText &&
      !isForbidden &&
      !text.hasCalls &&
      tools.names().length > 0
    ) {
      exchange.hasResponse = true;
      for (const call of found.calls) exchange.calls.push({ ...call, site, turn: text.turn });
    } else if (found.calls[0]?.arguments !== "") {
      into.findings.push(callTextFinding(site, found));
    }
  }

  private finderFor(found: FoundCall, exchange: Exchange): ToolFinder {
    const { context } = this;
    const { captured } = found;
    const own = captured && readSettings(captured);
    const unusable = own && "cause" in own ? `In this event, ${own.cause}.` : context.unusable;
    let names: readonly string[] | undefined;
    return {
      lookUp: (named) => {
        const call =
          named === found ? found : { ...found, name: named.name, namespace: named.namespace };
        if (unusable) return { unusable };
        return captured ? this.lookUpCaptured(call, captured) : this.lookUp(call, exchange);
      },
      names: () => {
        names ??= this.namesFor(found, exchange);
        return names;
      },
    };
  }

  private namesFor({ captured }: FoundCall, { definitions }: Exchange): readonly string[] {
    if (captured) return isTextList(captured.toolNames) ? captured.toolNames : [];
    const own = definitions.map(({ definition }) => qualifiedName(definition));
    const known = own.length > 0 ? own : [...this.earlierTools.keys()];
    const isWhole = known.some((name) => !this.earlierTools.get(name)?.[0]?.definition.deferred);
    const others = isWhole ? [] : this.context.available([]).map(qualifiedName);
    return [...new Set([...known, ...others])];
  }

  private remember(found: FoundDefinition, { definitions }: Exchange): void {
    const key = qualifiedName(found.definition);
    const kept = this.earlierTools.get(key);
    const rival = kept?.at(-1);
    if (!kept) this.earlierTools.set(key, [found]);
    const outranked = rival && rank(rival) > rank(found) && definitions.includes(rival);
    if (kept && !outranked && kept.push(found) > KEPT_DEFINITIONS) kept.shift();
  }

  private modelOf({ message, model }: FoundCall, exchange: Exchange): string | undefined {
    const nearest =
      message === undefined ? (exchange.requestModel ?? model) : (model ?? exchange.requestModel);
    return nearest ?? exchange.otherModel ?? exchange.answers?.requestModel ?? this.earlierModel;
  }

  private lookUp(call: FoundCall, exchange: Exchange): ToolLookup {
    if (call.builtIn) return BUILT_IN;
    // A stream may never name its call, and no tool goes without a name.
    if (call.name === "") return { toolNames: this.namesFor(call, exchange) };
    const own = findOffered(exchange.definitions, call);
    const missing = own ? undefined : notOffered(exchange.definitions);
    if (missing) return missing;
    // Later requests may have given the name another schema.
    if (own && (exchange.answers || own.site.origin !== call.site.origin))
      return this.offeredIn(exchange).lookUp(call);
    return this.lookUpEarlier(call, qualifiedName(own?.definition ?? call));
  }

  private lookUpEarlier(call: FoundCall, key: string): Lookup {
    const { site } = call;
    const kept = this.earlierTools.get(key);
    const found =
      kept?.findLast(
        (candidate) => recordOf(candidate.site).firstLine <= recordOf(site).firstLine,
      ) ?? kept?.[0];
    return found ? lookupOf(found) : this.lookUpOutside(call, undefined);
  }

  private lookUpCaptured(
    call: FoundCall,
    { schemaId, toolNames, description, inputSchema, strict }: JsonObject,
  ): ToolLookup {
    if (isTextList(toolNames) && !toolNames.includes(qualifiedName(call))) return { toolNames };
    if (isObject(inputSchema)) {
      const definition = {
        name: call.name,
        inputSchema,
        description: nonEmpty(description),
        strict: strict === true || undefined,
        schemaAt: ["call", "inputSchema"],
      };
      return lookupOf({ definition, site: call.site, inResponse: false });
    }
    if (schemaId === null) return { unchecked: "It was recorded without a definition." };
    return this.lookUpOutside(call, nonEmpty(schemaId));
  }

  private lookUpOutside(call: ToolCall, schemaId: string | undefined): Lookup {
    const key = `${schemaId} ${qualifiedName(call)}`;
    const lookup = this.lookups.get(key) ?? this.context.find(call, THIS_FILE, schemaId);
    this.lookups.set(key, lookup);
    return lookup;
  }
}

function lostEventProblem(site: Site): Finding {
  const message = "Cannot read all of this reply: the log has it damaged or cut off.";
  return problemAt(recordOf(site).rangeAt(site.path), message);
}

function callTextFinding(site: Site, { calls: [call] }: CallsInText): Finding {
  const message =
    "This reply has a tool call left in its text, where no tool runs it. The server's tool parser may not match the model.";
  const record = recordOf(site);
  const range = call?.written
    ? rangeInString(record, [...site.path, ...call.written.at], call.written.span)
    : record.rangeAt(site.path);
  return { severity: "info", code: "call-in-text", message, range };
}
