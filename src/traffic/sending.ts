import type { ModelRequest } from "../apis/request";
import { plural } from "../core/json";
import type { Words } from "../formats/messages";
import { listFaults } from "../requests/fault";
import type { Attempt } from "./attempt";
import type { ExchangeRecorder } from "./exchangeRecorder";
import { attemptOfRejection } from "./failedGeneration";
import type { Mended, Mender } from "./mender";
import { failureOfBreak, Rejection } from "./rejection";
import type { RelayOptions } from "./relay";
import type { Connection, UpstreamReply } from "./transport";

/** A request as it was sent, and what the upstream made of it. */
export interface Outcome {
  request: ModelRequest;
  reply: UpstreamReply | Rejection;
  /** The reply that a rejection stands for. */
  generation?: Attempt;
}

/** Sends an agent's request at once, and once more if it is rejected and can be mended. */
export class Sending {
  private readonly upFront: Mended | undefined;
  private readonly first: Promise<Outcome>;

  constructor(
    private readonly request: ModelRequest,
    private readonly connection: Connection,
    private readonly options: RelayOptions,
    private readonly mender: Mender,
  ) {
    this.upFront = mender.upFront();
    this.first = this.send(this.upFront?.request);
    this.first.catch(() => {});
  }

  /** A rejection that it gives is recorded, unless that stands for a reply. Rejects if no reply begins. */
  async outcome(recorder: ExchangeRecorder): Promise<Outcome> {
    const { upFront, connection, options } = this;
    const first = await this.first;
    const rejection = rejectionIn(first);
    if (!rejection) {
      const changes = upFront && this.mender.worked(upFront);
      if (changes) recorder.recordMend(changes);
      return first;
    }
    const { error, mended } = this.mender.afterRejection(rejection.failure, first.request);
    if (!mended || options.watch) {
      recorder.recordFailure(error);
      return first;
    }

    recorder.recordError(error);
    let failure: Words;
    try {
      const second = await this.send(mended.request);
      const again = rejectionIn(second);
      if (!again) return this.accept(second, mended, recorder);
      again.reply.discard();
      failure = again.failure;
    } catch (cause) {
      failure = failureOfBreak(connection, cause);
    }
    this.mender.failed(mended, failure);
    recorder.recordMend(listFaults(mended.faults, "change"), failure);
    recorder.recordFailure();
    return first;
  }

  private accept(outcome: Outcome, mended: Mended, recorder: ExchangeRecorder): Outcome {
    recorder.recordMend(this.mender.worked(mended));
    const changes = plural(mended.faults.length, "change");
    this.options.warn(`${this.connection.host} rejected a request, and took it with ${changes}.`);
    return outcome;
  }

  private async send(mended: ModelRequest | undefined): Promise<Outcome> {
    const request = mended ?? this.request;
    const reply = await this.connection.send(mended?.text);
    if (reply.status < 400) return { request, reply };
    const rejection = await Rejection.read(reply);
    const generation = attemptOfRejection(request, rejection, this.options.settings);
    return { request, reply: rejection, generation };
  }
}

function rejectionIn({ reply, generation }: Outcome): Rejection | undefined {
  return reply instanceof Rejection && !generation ? reply : undefined;
}
