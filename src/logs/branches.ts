import { Recent } from "../core/collections";
import { type JsonObject, nonEmpty } from "../core/json";
import type { LoggedTurn } from "../formats/format";

const REMEMBERED_RECORDS = 20_000;

/**
 * Tells apart the conversations of a session whose records name their parents. A user may go back to
 * an earlier message, and the model then sees nothing of what had followed it.
 */
export class Branches {
  /** The last reply on the way to each record. Null if there is none. */
  private readonly replies = new Recent<string, LoggedTurn | null>(REMEMBERED_RECORDS);
  private readonly continued = new WeakSet<LoggedTurn>();
  private id: string | undefined;
  /** The same for the current record. Undefined if its parent is not known. */
  private reply: LoggedTurn | null | undefined;
  private branch: string | undefined;
  private count = 0;
  /** The conversation that a session opens with, whether or not its records name their parents. */
  readonly first = "";

  enter(record: JsonObject): void {
    // Claude Code starts a new tree when it compacts a conversation.
    const parent =
      "parentUuid" in record ? (record.logicalParentUuid ?? record.parentUuid) : record.parentId;
    this.id = parent === undefined ? undefined : nonEmpty(record.uuid ?? record.id);
    this.reply = undefined;
    if (this.id === undefined) return;
    this.reply = parent === null ? null : this.replies.get(String(parent));
    if (this.reply !== undefined) this.replies.set(this.id, this.reply);
  }

  /** The current record begins a reply. Where a conversation forks, its first branch goes on with it. */
  begin(turn: LoggedTurn): void {
    const { id, reply } = this;
    if (this.branch === undefined) {
      this.branch = this.first;
    } else if (reply !== undefined) {
      const goesOn = reply && !this.continued.has(reply);
      this.branch = goesOn ? reply.session : String(++this.count);
      if (reply && !goesOn) turn.forksFrom = reply;
    }
    if (reply) this.continued.add(reply);
    if (id !== undefined) this.replies.set(id, turn);
    turn.session ??= this.branch;
  }
}
