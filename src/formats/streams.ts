import { callsAmong, type Joined, type StreamJoiner } from "./format";

/** What the streams of one request had left open. */
export interface Closed {
  requestId: string | undefined;
  joined: Joined[];
}

/** Requests whose replies are open at once, as in the log of a proxy. */
const MAX_OPEN = 256;

/** The joiners of a log, apart for each request: most APIs' events do not say whose they are. */
export class Streams {
  /** An event could not be read, and no stream has ended since. */
  hasGap = false;
  private readonly open = new Map<string | undefined, Map<() => StreamJoiner, StreamJoiner>>();

  joinerFor(join: () => StreamJoiner, requestId: string | undefined): StreamJoiner {
    const joiners = this.open.get(requestId) ?? new Map<() => StreamJoiner, StreamJoiner>();
    const joiner = joiners.get(join) ?? join();
    // The request that has been silent for longest stands first.
    this.open.delete(requestId);
    this.open.set(requestId, joiners.set(join, joiner));
    return joiner;
  }

  close(requestId: string | undefined): Joined[] {
    const joiners = this.open.get(requestId);
    this.open.delete(requestId);
    return joiners ? this.marked([...joiners.values()].flatMap((joiner) => joiner.end())) : [];
  }

  /** Ends those that would take the next reply's events for their own. */
  closeBeforeNext(requestId: string | undefined): Joined[] {
    const joiners = [...(this.open.get(requestId)?.values() ?? [])];
    return this.marked(joiners.flatMap((joiner) => (joiner.hasReplyIds ? [] : joiner.end())));
  }

  /** Notes a gap in the calls that were joined across it. */
  marked(joined: Joined[]): Joined[] {
    if (!this.hasGap) return joined;
    for (const call of callsAmong(joined)) call.hasGap = true;
    this.hasGap = !joined.some(({ match }) => match?.is === "streamed");
    return joined;
  }

  closeOldest(keep = MAX_OPEN): Closed[] {
    if (this.open.size <= keep) return [];
    return [...this.open.keys()]
      .slice(0, this.open.size - keep)
      .map((requestId) => ({ requestId, joined: this.close(requestId) }));
  }
}
