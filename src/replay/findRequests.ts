import { createHash } from "node:crypto";
import { basename } from "node:path";
import { parseKeepingDigits, stringify } from "../apis/rawJson";
import type { CheckedCall } from "../check/call";
import { checkFile } from "../check/checkFile";
import { Ledger, type Log } from "../check/logs/ledger";
import { problemsOf } from "../check/summary";
import { equalJson, isBlank, isObject, isWritable, parseJson, valueAt } from "../core/json";
import type { ToolCall } from "../core/types";
import { type Exchange, siteOfRequest } from "../formats/exchange";
import { type Problem, UserError } from "../io/problem";
import { MIB } from "../io/text";
import { hashJson } from "../json/hash";
import { recordOf } from "../project/definition";
import type { Project } from "../project/project";
import type { Source } from "../project/sources";
import { cutBack, type WholeRequest, wholeRequestOf } from "./request";

export interface LoggedRequest extends WholeRequest {
  /** The log's name, and the line of the failed call if there is one. */
  origin: string;
  /** The calls that it was picked for. */
  failed: { id: string | undefined; key: number }[];
}

export interface Found {
  /** Each once, in the order of the logs. */
  requests: LoggedRequest[];
  /** Failed calls that no whole request leads to. */
  withoutRequest: number;
  problems: Problem[];
}

interface Search {
  /** Also the requests whose calls were valid, or that got no call. */
  all?: boolean;
  /** Which of the repaired and refused calls count. Default: all. */
  wants?(call: CheckedCall): boolean;
  signal?: AbortSignal;
}

const MAX_HELD_BYTES = 256 * MIB;
const MAX_RECENT = 64;

/** The requests of these logs whose calls were repaired or refused. */
export async function findRequests(
  project: Project,
  sources: readonly Source[],
  search: Search = {},
): Promise<Found> {
  const finder = new RequestFinder(search);
  const problems: Problem[] = [];
  for (const source of sources) {
    finder.recent = [];
    for await (const { findings } of checkFile(project, source, finder)) {
      search.signal?.throwIfAborted();
      if (finder.heldBytes > MAX_HELD_BYTES) {
        throw new UserError(
          `The requests come to more than ${MAX_HELD_BYTES / MIB} MiB. Replay a part of them.`,
        );
      }
      problems.push(...problemsOf(source.path, findings));
    }
  }
  return { requests: [...finder.requests.values()], withoutRequest: finder.lost.size, problems };
}

/** Equal for a call in a log and for its event, however each spells the arguments. */
export function callKey({ name, sentName, arguments: sent = "" }: ToolCall): number {
  const parsed = isBlank(sent) ? {} : typeof sent === "string" ? parseJson(sent) : sent;
  return hashJson(sentName ?? name, parsed ?? sent);
}

/** From the log's own text where parsing has rounded a number, such as an id or a seed. */
function requestIn(asked: Exchange, reply: Exchange): WholeRequest | undefined {
  const [{ request }, site] = [asked, siteOfRequest(asked)];
  if (!request || !site || isWritable(request)) return request && wholeRequestOf(request, reply);
  // With a key of its own, the path leads into a request that is kept as a string.
  const [record, path] = recordOf(site).holderOf([...site.path, "tools"]);
  const { offset, length } = record.nodeAt(path.slice(0, -1));
  const exact = parseKeepingDigits(record.text.slice(offset, offset + length));
  // The first tools of a record may be those that a response repeats.
  const isSame = isObject(exact) && equalJson(Object.keys(exact), Object.keys(request));
  return wholeRequestOf(isSame ? exact : request, reply);
}

/** Takes a log's exchanges in the ledger's place, since it counts requests and not calls. */
class RequestFinder extends Ledger {
  readonly requests = new Map<string, LoggedRequest>();
  readonly lost = new Set<string>();
  heldBytes = 0;
  private readonly traced = new Set<string>();
  /** The last few that this log has without their replies. */
  recent: WholeRequest[] = [];
  private lastAsked: WholeRequest | undefined;

  constructor(private readonly search: Search) {
    super();
  }

  override add(exchange: Exchange, log: Log): void {
    const { calls, hasResponse, answers } = exchange;
    // The proxy's own retry follows the agent's request, which is the one to send again.
    const isRetry = calls.some(({ site }) => valueAt(recordOf(site).value, ["isRetry"]) === true);
    const own = isRetry ? this.lastAsked : requestIn(exchange, exchange);
    this.lastAsked = own;
    if (own && !hasResponse && this.recent.push(own) > MAX_RECENT) this.recent.shift();

    for (const found of calls) {
      if (isRetry && found.message !== undefined) continue;
      const { id, message } = found;
      const key = callKey(found);
      const identity = `${key} ${id}`;
      if (message !== undefined && this.traced.has(identity)) continue;
      const call = log.check(found, exchange, log.toolsFor(found, exchange, false));
      const { outcome } = call.verdict;
      if (outcome === "valid" || outcome === "unchecked") continue;
      if (this.search.wants?.(call) === false) continue;
      const answered = answers?.request ? requestIn(answers, exchange) : own;
      const cause = message === undefined ? answered : own && this.quotedIn(own, message);
      if (cause) {
        const origin = `${basename(log.path)}:${call.record.lineAt(call.path) + 1}`;
        this.keep(cause, origin).failed.push({ id, key });
        this.traced.add(identity);
        this.lost.delete(identity);
      } else if (!this.traced.has(identity)) {
        this.lost.add(identity);
      }
    }
    if (own && this.search.all) this.keep(own, basename(log.path));
  }

  /** The request that the model answered with this message of a later one: as logged, if it is. */
  private quotedIn(later: WholeRequest, message: number): WholeRequest | undefined {
    const cut = cutBack(later, message);
    const { history } = later.api;
    const isLogged = ({ body }: WholeRequest): boolean =>
      body.model === later.body.model && equalJson(body[history], cut?.body[history]);
    return cut && (this.recent.findLast(isLogged) ?? cut);
  }

  private keep(request: WholeRequest, origin: string): LoggedRequest {
    const text = stringify(request.body);
    const digest = createHash("sha256").update(text).digest("base64");
    const known = this.requests.get(digest);
    if (known) return known;
    const logged = { ...request, origin, failed: [] };
    this.heldBytes += text.length;
    if (this.heldBytes <= MAX_HELD_BYTES) this.requests.set(digest, logged);
    return logged;
  }
}
