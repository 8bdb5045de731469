import {
  closeSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { openaiChat } from "toolmend/loop";
import { scratchTools } from "../../examples/agent/tools.mjs";
import { ROOT } from "../../scripts/codeServer.mjs";
import { fixtureText } from "./calls.mjs";
import { interleaved, internals, printRatio, printRow, run, toolmend } from "./measure.mjs";

const { longHistory } = await internals("histories", 'export * from "./test/support/histories";');

const scratch = mkdtempSync(join(tmpdir(), "toolmend-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

function generate(name, bytes, recordAt) {
  const path = join(scratch, name);
  mkdirSync(join(path, ".."), { recursive: true });
  const file = openSync(path, "w");
  for (let at = 0, written = 0; written < bytes; ) {
    written += writeSync(
      file,
      Array.from({ length: 100 }, () => `${JSON.stringify(recordAt(at++))}\n`).join(""),
    );
  }
  closeSync(file);
  return path;
}

const PROSE = "Read the file, ran the tests, and found that two of them fail on the new parser. ";

/** One line in fifty is a tool-input event. */
function eventAt(at) {
  const head = {
    ts: new Date(1.79e12 + at).toISOString(),
    type: "worker:output",
    step: "build",
    agentId: `coder-${at % 7}`,
  };
  if (at % 50) return { ...head, detail: PROSE.repeat(1 + (at % 4)) };
  const names = `tool_${at % 11} model=model-${at % 3}`;
  return at % 150
    ? {
        ...head,
        type: "worker:tool-input-repaired",
        detail: `tool_input_repaired:${names} repairs=null-for-optional@timeout_ms`,
      }
    : {
        ...head,
        type: "worker:tool-input-invalid",
        detail: `tool_input_invalid:${names} reason=schema-mismatch fields=content`,
      };
}

const SAMPLE = join(ROOT, "examples/.local/runs/sample-7");

/** The proxy's sample run over and over, with `others` lines of a harness after each of its events. */
function followedRun(name, others) {
  const lines = readFileSync(join(SAMPLE, "events.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((text) => JSON.parse(text))
    .flatMap((line) => [line, ...Array(line.eventId ? others : 0).fill(undefined)]);
  const path = generate(`${name}/events.jsonl`, 1e9, (at) => {
    const line = lines[at % lines.length];
    const { ts, ...other } = eventAt(at % 50 ? at : at + 1);
    if (!line) return { ts, ...other };
    const anew = (id) => id && id + at - (at % lines.length);
    const { eventId, follows, nextEvent } = line;
    return {
      ...line,
      ts,
      eventId: anew(eventId),
      follows: anew(follows),
      nextEvent: anew(nextEvent),
    };
  });
  for (const file of ["tools.json", "toolmend.json"]) {
    copyFileSync(join(SAMPLE, file), join(scratch, name, file));
  }
  return path;
}

const definitions = openaiChat.definitions(scratchTools("."));

/** Conversations of five turns, each request with its tools and history. One call in twenty fails. */
function exchangeAt(at) {
  const assistant = (turn) => {
    const sent =
      turn % 20 ? { path: `notes/${turn}.md`, content: PROSE } : { path: `notes/${turn}.md` };
    return {
      role: "assistant",
      content: null,
      tool_calls: [
        {
          id: `call-${turn}`,
          type: "function",
          function: { name: "write_file", arguments: JSON.stringify(sent) },
        },
      ],
    };
  };
  const first = at - (at % 5);
  const history = Array.from({ length: at % 5 }, (_, turn) => [
    assistant(first + turn),
    { role: "tool", tool_call_id: `call-${first + turn}`, content: PROSE },
  ]);
  return {
    request: {
      model: "glm-5",
      tools: definitions,
      messages: [{ role: "user", content: `Task ${first}. ${PROSE.repeat(3)}` }, ...history.flat()],
    },
    response: {
      id: `reply-${at}`,
      model: "glm-5",
      choices: [{ index: 0, message: assistant(at), finish_reason: "tool_calls" }],
      usage: { total_tokens: 900 },
    },
  };
}

const printPeak = (peaks, limit) =>
  printRow(
    "  its peak memory",
    `${Math.round(Math.max(...peaks))} MB`,
    `${limit} MB`,
    Math.max(...peaks) < limit,
  );

const PARSE_LINES = `require("node:readline").createInterface(require("node:fs").createReadStream(process.argv[1])).on("line", JSON.parse)`;
const parseLines = (path) => () => run(process.execPath, ["-e", PARSE_LINES, path]).ms;

/** What a user without Toolmend would type. It counts the events, and skips their follow-ups. */
const PIPELINE = 'set -o pipefail; grep tool-input "$0" | jq -r .detail | sort | uniq -c';

async function measureStats(work, events) {
  const peaks = [];
  const ours = () => toolmend(["stats", events], peaks);
  printRatio(`${work}, against JSON.parse`, await interleaved(3, ours, parseLines(events)), 2);
  printRatio(
    "  against grep | jq | sort | uniq",
    await interleaved(3, ours, () => run("bash", ["-c", PIPELINE, events]).ms),
  );
  printPeak(peaks, 250);
}

export async function statsFollowed() {
  for (const [name, others] of [
    ["2% ours", 49],
    ["all ours", 0],
  ]) {
    const events = followedRun(name, others);
    await measureStats(`stats on 1 GB with follow-ups, ${name}`, events);
    rmSync(events);
  }
}

export async function stats() {
  const events = generate("large/events.jsonl", 1e9, eventAt);
  await measureStats("stats on 1 GB of events", events);

  const { findRuns } = await internals("runs", 'export { findRuns } from "./src/runs/findRuns";');
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await (await findRuns(events))[0].readEvents();
  printRow(
    "  longest stall of the event loop while reading it",
    `${Math.round(delay.max / 1e6)} ms`,
  );
  delay.disable();
  rmSync(events);

  for (let at = 0; at < 10_000; at++) {
    mkdirSync(join(scratch, `runs/${at}`), { recursive: true });
    const toolInputStats = [{ model: "glm", tool: "grep", outcome: "invalid", count: 1 }];
    writeFileSync(
      join(scratch, `runs/${at}/run.json`),
      JSON.stringify({ createdAt: at, steps: [{ workerRuns: [{ toolInputStats }] }] }),
    );
    writeFileSync(join(scratch, `runs/${at}/events.jsonl`), "{}\n");
  }
  const start = performance.now();
  const runs = await findRuns(join(scratch, "runs"));
  const read = runs.filter((listed) => listed.hasEvents).length;
  printRow(
    `Listing ${runs.length} runs: events files read`,
    String(read),
    "0",
    read === 0,
    `in ${((performance.now() - start) / 1000).toFixed(2)} s`,
  );
}

export async function log() {
  const path = generate("large.jsonl", 500e6, exchangeAt);
  const peaks = [];
  printRatio(
    "check on a 500 MB log, against JSON.parse of its lines",
    await interleaved(3, () => toolmend(["check", path], peaks), parseLines(path)),
    3,
  );
  printPeak(peaks, 400);
  rmSync(path);
}

export function largeFiles() {
  const lines = generate("lines.jsonl", 50e6, exchangeAt);
  const [list, fixture] = ["list.json", "large.toolcall.json"].map((name) => join(scratch, name));
  writeFileSync(list, `[${readFileSync(lines, "utf8").trim().replaceAll("\n", ",")}]`);
  writeFileSync(fixture, fixtureText(30_000));
  for (const path of [lines, list, fixture]) {
    const peaks = [];
    toolmend(["check", path], peaks);
    const size = Math.round(statSync(path).size / 1e6);
    printRow(`Peak memory of check on ${basename(path)}, ${size} MB`, `${Math.round(peaks[0])} MB`);
  }
}

/** One conversation, as its proxy would log it: each request holds all the turns before it. */
function resentHistory(name, calls) {
  const history = longHistory(calls);
  const records = history.flatMap((message, at) =>
    message.role === "assistant"
      ? JSON.stringify({
          request: { messages: history.slice(0, at) },
          response: { choices: [{ message, finish_reason: "stop" }] },
        })
      : [],
  );
  writeFileSync(join(scratch, name), records.join("\n"));
  return join(scratch, name);
}

export async function imports() {
  const out = join(scratch, "imported");
  const importing = (path, peaks) => () => {
    rmSync(out, { recursive: true, force: true });
    return toolmend(["import", path, "--out", out], peaks);
  };
  const stepBytes = () => statSync(join(out, readdirSync(out).at(-1), "steps.jsonl")).size;
  const logs = {
    "100 MB of short conversations": generate("short.jsonl", 100e6, exchangeAt),
    "a 100 MB log of one conversation": resentHistory("long.jsonl", 440),
    "a 30 MB benchmark": generate("results.jsonl", 30e6, (at) => ({
      task_id: at,
      reward: 0,
      log: longHistory(20),
    })),
  };
  for (const [name, path] of Object.entries(logs)) {
    const peaks = [];
    printRatio(
      `import of ${name}, against JSON.parse`,
      await interleaved(2, importing(path, peaks), parseLines(path)),
      3,
    );
    printPeak(peaks, 400);
  }
  const [small, large] = [100, 1000].map((calls) => {
    const [path, peaks] = [resentHistory("resent.jsonl", calls), []];
    importing(path, peaks)();
    return { log: statSync(path).size, disk: stepBytes(), memory: peaks[0] };
  });
  const growth = (key) => large[key] / small[key];
  const detail = `the log grows ${growth("log").toFixed(0)}×`;
  for (const key of ["disk", "memory"]) {
    printRow(
      `Ten times the turns of resent history: ${key}`,
      `${growth(key).toFixed(1)}×`,
      "12×",
      growth(key) <= 12,
      detail,
    );
  }
}

/** Start-up is taken off both sides, or it would hide a reader that grows too fast. */
export async function scaling() {
  const write = (name, text) => {
    mkdirSync(join(scratch, name, ".."), { recursive: true });
    writeFileSync(join(scratch, name), text);
    return join(scratch, name);
  };
  const list = (length, itemAt) => Array.from({ length }, (_, at) => itemAt(at));
  const chunk = (part) =>
    `data: ${JSON.stringify({ choices: [{ delta: { tool_calls: [{ index: 0, function: part }] } }] })}\n\n`;
  const readers = {
    "a fixture": (size) => ["check", write(`${size}.toolcall.json`, fixtureText(3000 * size))],
    "JSON Lines": (size) => ["check", generate(`${size}.jsonl`, 10e6 * size, exchangeAt)],
    "a JSON log": (size) => [
      "check",
      write(`${size}.json`, JSON.stringify(list(1000 * size, exchangeAt), null, 1)),
    ],
    "an event stream": (size) => [
      "check",
      write(
        `${size}.sse`,
        chunk({ name: "a", arguments: '{"a":"' }) +
          chunk({ arguments: "word " }).repeat(50_000 * size),
      ),
    ],
    "a tools file": (size) => {
      const tools = write(
        `tools-${size}.json`,
        JSON.stringify(list(5000 * size, (at) => ({ ...scratchTools(".")[3], name: `t${at}` }))),
      );
      return [
        "check",
        "--tools",
        tools,
        write("one.toolcall.json", '{ "tool": "t1", "arguments": "" }'),
      ];
    },
    "events.jsonl": (size) => [
      "stats",
      generate(`events-${size}/events.jsonl`, 30e6 * size, eventAt),
    ],
    "a run's list of workers": (size) => [
      "stats",
      generate(`workers-${size}/events.jsonl`, 5e5 * size, (at) => ({
        ...eventAt(at * 50),
        agentId: `coder-${at}`,
      })),
    ],
    "run.json": (size) => {
      const workerAt = (at) => ({
        agentId: `a${at}`,
        toolInputStats: list(10, (tool) => ({
          model: "m",
          tool: `t${tool}`,
          outcome: "invalid",
          count: 1,
        })),
      });
      return [
        "stats",
        write(
          `run-${size}/run.json`,
          JSON.stringify({ steps: [{ workerRuns: list(1000 * size, workerAt) }] }),
        ),
      ];
    },
  };
  const startUp = Math.min(...list(5, () => toolmend(["--version"])));
  for (const [reader, argsFor] of Object.entries(readers)) {
    const [small, large] = [argsFor(1), argsFor(10)];
    printRatio(
      `Ten times the size of ${reader}`,
      await interleaved(
        3,
        () => toolmend(large) - startUp,
        () => toolmend(small) - startUp,
      ),
      12,
    );
  }
}
