import type { ToolSet } from "ai";
import { messageOf } from "../../io/problem";
import type { ReportResult } from "../record";

/** The same tools, each of which reports whether it succeeded. One that is aborted reports nothing. */
export function withResults(
  tools: ToolSet,
  reportFor: (id: string) => ReportResult | undefined,
): ToolSet {
  const observe = (tool: ToolSet[string]): ToolSet[string] => {
    if (!tool.execute) return tool;
    // A proxy, since the SDK and the approvals tell a generator function from any other.
    const execute = new Proxy(tool.execute, {
      apply(run, _self, [input, context]: Parameters<typeof tool.execute>) {
        const report = reportFor(context.toolCallId);
        return observed(
          () => run.call(tool, input, context),
          (succeeded, output) => context.abortSignal?.aborted || report?.(succeeded, output),
        );
      },
    });
    return Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { execute });
  };
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, observe(tool)]));
}

function observed(run: () => unknown, report: ReportResult): unknown {
  try {
    const output = run();
    if (Symbol.asyncIterator in Object(output)) {
      return observedStream(output as AsyncIterable<unknown>, report);
    }
    const settled = Promise.resolve(output);
    settled.then(
      (value) => report(true, value),
      (error) => report(false, messageOf(error)),
    );
    return settled;
  } catch (error) {
    report(false, messageOf(error));
    throw error;
  }
}

async function* observedStream(
  outputs: AsyncIterable<unknown>,
  report: ReportResult,
): AsyncGenerator {
  try {
    yield* outputs;
  } catch (error) {
    report(false, messageOf(error));
    throw error;
  }
  report(true, undefined);
}
