import { addTo } from "../core/collections";
import { UNKNOWN } from "./detailLine";
import type { EventGroup } from "./eventGroup";
import type { Worker } from "./rows";

const NO_STEP = "(no step)";

/** A run's workers, found by whatever an event says of its own. A run may have many thousands. */
export class Workers {
  readonly all: Worker[] = [];
  private readonly byAgent = new Map<string, Worker[]>();
  private readonly byStep = new Map<string, Worker[]>();
  private readonly byIndex = new Map<number, Worker[]>();

  add(worker: Worker): Worker {
    this.all.push(worker);
    addTo(this.byAgent, worker.agentId, worker);
    addTo(this.byIndex, worker.index, worker);
    for (const step of new Set(worker.stepAliases)) addTo(this.byStep, step, worker);
    return worker;
  }

  thatMayHave({ agentId, step, workerRun }: EventGroup): Worker[] {
    const under = <Key>(index: Map<Key, Worker[]>, key: Key | undefined): Worker[] =>
      key === undefined ? this.all : (index.get(key) ?? []);
    return [under(this.byAgent, agentId), under(this.byStep, step), under(this.byIndex, workerRun)]
      .reduce((fewest, list) => (list.length < fewest.length ? list : fewest))
      .filter(
        (worker) =>
          (agentId ?? worker.agentId) === worker.agentId &&
          (step === undefined || worker.stepAliases.includes(step)) &&
          (workerRun ?? worker.index) === worker.index,
      );
  }

  /** The one worker that the events can be of, or else a new one that only they name. */
  ownerOf(group: EventGroup): Worker {
    const candidates = this.thatMayHave(group);
    const ofModel = candidates.filter(({ provider }) =>
      provider?.endsWith(`:${group.detail.model}`),
    );
    const [only] = candidates.length === 1 ? candidates : ofModel.length === 1 ? ofModel : [];
    if (only && (group.agentId !== undefined || only.agentId === UNKNOWN)) return only;

    const { step = NO_STEP, agentId = UNKNOWN, workerRun: index = 0 } = group;
    return (
      candidates.find(
        (worker) => worker.stepAliases.includes(step) && worker.agentId === agentId,
      ) ??
      this.add({
        step,
        stepAliases: [step],
        index,
        agentId,
        provider: undefined,
        history: false,
        callCounts: undefined,
        unchecked: [],
        results: [],
        rows: [],
      })
    );
  }
}
