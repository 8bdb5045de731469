import { addTo } from "../core/collections";
import type { JsonObject } from "../core/json";
import { defaultUnwrap, usualModelOf } from "./envelope";
import type { Format, Match, ObjectReader, Unwrap } from "./format";

/** Several formats as one, indexed so that a log costs one look-up a key however many there are. */
export class FormatSet {
  readonly match: Matcher;
  readonly unwrapList: NonNullable<Format["unwrapList"]>;
  private readonly unwraps: ReadonlyMap<string, Unwrap>;
  private readonly unwrapText: Format["unwrapText"];
  private readonly namingModels: readonly Format[];
  private readonly detector: RegExp;

  /** Where two formats match one object, the earlier wins. */
  constructor(formats: readonly Format[]) {
    this.match = indexReaders(formats.flatMap(({ read }) => read));
    this.unwraps = new Map(formats.flatMap(({ unwrap = {} }) => Object.entries(unwrap)));
    this.unwrapText = formats.find(({ unwrapText }) => unwrapText)?.unwrapText;
    this.unwrapList = formats.find(({ unwrapList }) => unwrapList)?.unwrapList ?? ((list) => list);
    this.namingModels = formats.filter(({ modelOf }) => modelOf);
    const patterns = formats.flatMap(({ detect }) => detect?.source ?? []);
    // In a body that is kept as a string, each quote is escaped.
    this.detector = new RegExp(patterns.join("|").replace(/(?<=\w)"/g, '\\\\*"'));
  }

  /** A cheap test that every text with a call passes, and most others fail. */
  mayHoldCalls(text: string): boolean {
    // .NET writes a quote inside a string by its number.
    return this.detector.test(text.replaceAll("\\u0022", '"'));
  }

  /** The object or list under `key` that may hold calls, if there is one. */
  childToScan(
    node: JsonObject,
    key: string,
    { inResponse, inMessage }: { inResponse: boolean; inMessage: boolean },
  ): object | undefined {
    const unwrap = this.unwraps.get(key);
    const child = unwrap ? unwrap(node[key], node, inResponse) : defaultUnwrap(key, node[key]);
    if (typeof child === "string")
      return inMessage ? undefined : this.unwrapText?.(child, key, node);
    return typeof child === "object" && child !== null ? child : undefined;
  }

  modelOf(node: JsonObject): string | undefined {
    let model = usualModelOf(node);
    for (const format of this.namingModels) model ??= format.modelOf?.(node);
    return model;
  }
}

type Matcher = (node: JsonObject, key: string) => Match | undefined;

/** Asks only the readers that an object's own keys call for. */
function indexReaders(readers: readonly ObjectReader[]): Matcher {
  const byKey = new Map<unknown, number[]>();
  const byType = new Map<unknown, number[]>();
  for (const [rank, { on }] of readers.entries()) {
    for (const trigger of on) {
      const [table, key] = trigger.startsWith("type=")
        ? [byType, trigger.slice(5)]
        : [byKey, trigger];
      addTo(table, key, rank);
    }
  }
  return (node, parentKey) => {
    let best: Match | undefined;
    let bestRank = readers.length;
    for (const key in node) {
      const ranks = (key === "type" && byType.get(node.type)) || byKey.get(key);
      if (!ranks) continue;
      for (const rank of ranks) {
        const match = rank < bestRank ? readers[rank]?.read(node, parentKey) : undefined;
        if (!match) continue;
        best = match;
        bestRank = rank;
      }
    }
    return best;
  };
}
