import { type JsonObject, valueAt } from "../core/json";
import { spanOf } from "../core/jsonText";
import { repairText } from "../core/repairs/asText";
import type { AppliedRepair } from "../core/verdict";

/** A `tools/call` request as it was written, so that what is not repaired stays byte for byte. */
export class McpCall {
  /** The text of the arguments, which is empty where there are none. */
  readonly arguments: string;
  /** The text of the id. */
  readonly id: string;
  private readonly argumentsAt: [start: number, end: number];

  constructor(
    private readonly line: string,
    private readonly request: JsonObject,
  ) {
    this.argumentsAt = spanOf(line, ["params", "arguments"]);
    this.arguments = line.slice(...this.argumentsAt);
    this.id = line.slice(...spanOf(line, ["id"]));
  }

  /** A call that asks for a task expects one in answer, which only the server can start. */
  get canBeAnswered(): boolean {
    return valueAt(this.request, ["params", "task"]) === undefined;
  }

  repaired(repairs: readonly AppliedRepair[]): string {
    if (this.arguments === "") return this.line;
    const [start, end] = this.argumentsAt;
    // JSON that came out of a string may hold line ends and half characters, and a line may not.
    const text = repairText(this.arguments, repairs)
      .replace(/[\r\n]/g, " ")
      .replace(/\p{Surrogate}/gu, (half) => JSON.stringify(half).slice(1, -1));
    return this.line.slice(0, start) + text + this.line.slice(end);
  }

  refusal(message: string): string {
    const result = {
      ...(isNewest(this.request) && { resultType: "complete" }),
      content: [{ type: "text", text: message }],
      isError: true,
    };
    return `{"jsonrpc":"2.0","id":${this.id},"result":${JSON.stringify(result)}}\n`;
  }
}

export const META = "io.modelcontextprotocol/";

/** A request names its protocol version from the revision on which a result names its type. */
export function isNewest(request: JsonObject): boolean {
  return valueAt(request, ["params", "_meta", `${META}protocolVersion`]) !== undefined;
}
