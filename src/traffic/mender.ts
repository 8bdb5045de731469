import type { ModelRequest } from "../apis/request";
import { Recent } from "../core/collections";
import type { Words } from "../formats/messages";
import { diagnose } from "../requests/diagnose";
import { listFaults, type RequestFault, type Rule } from "../requests/fault";
import { mend } from "../requests/mend";

/** What is known of one conversation with one model. */
interface Lesson {
  /** Mending these made the provider take a request. */
  proven: Set<Rule>;
  /** The provider rejected a mended request too, and may have meant these. */
  suspected: Set<Rule>;
  /** The changes that the run already shows. */
  told: Set<string>;
}

const MAX_CONVERSATIONS = 1000;

/** The mends that have worked, for as long as a proxy runs. */
export class Lessons extends Recent<string, Lesson> {
  constructor() {
    super(MAX_CONVERSATIONS);
  }
}

export interface Mended {
  request: ModelRequest;
  faults: RequestFault[];
}

/** Mends one request of an agent: after a rejection, or up front as its conversation has needed before. */
export class Mender {
  private readonly key: string;
  private readonly lesson: Lesson;

  constructor(
    private readonly request: ModelRequest,
    private readonly host: string,
    conversation: string,
    private readonly lessons: Lessons,
  ) {
    this.key = JSON.stringify([host, request.api.path.source, request.model, conversation]);
    const fresh = { proven: new Set<Rule>(), suspected: new Set<Rule>(), told: new Set<string>() };
    this.lesson = lessons.get(this.key) ?? fresh;
  }

  upFront(): Mended | undefined {
    const { proven } = this.lesson;
    return proven.size > 0 ? this.mendBy(proven) : undefined;
  }

  /** The error with its likely cause, and the request to send in place of the one that was `sent`, if there is one. */
  afterRejection(error: Words, sent: ModelRequest): { error: Words; mended?: Mended } {
    const { proven, suspected } = this.lesson;
    const { faults, rules, isGuess } =
      guarded(() => diagnose(this.request, error, this.host)) ?? {};
    const open = faults?.filter(({ rule }) => !proven.has(rule)) ?? [];
    if (!rules || open.length === 0) return { error };
    const mended = this.mendBy(new Set([...proven, ...suspected, ...rules]));
    return {
      error: isGuess ? error : { ...error, detail: listFaults(open, "problem") },
      mended: mended?.request.text === sent.text ? undefined : mended,
    };
  }

  /** Gives the changes that the run does not show yet. */
  worked({ faults }: Mended): string {
    const { proven, told } = this.lesson;
    for (const { rule } of faults) proven.add(rule);
    this.lessons.set(this.key, this.lesson);
    const isNews = ({ path, change }: RequestFault): boolean =>
      told.size < told.add(`${path} ${change}`).size;
    return listFaults(faults.filter(isNews), "change");
  }

  /** There is no third request, but the agent's next try can profit from the second error. */
  failed({ request, faults }: Mended, error: Words): void {
    const rules = guarded(() => diagnose(request, error, this.host))?.rules ?? [];
    for (const rule of [...rules, ...faults.map((fault) => fault.rule)])
      this.lesson.suspected.add(rule);
    this.lessons.set(this.key, this.lesson);
  }

  private mendBy(rules: ReadonlySet<Rule>): Mended | undefined {
    return guarded(() => mend(this.request, rules));
  }
}

/** A request may be nested deeper than the stack, and then the agent gets the provider's own error. */
function guarded<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
