/** The name that a log had before it was rotated and packed: `agent.log` for `agent.log.2.gz`. */
export function unrotatedName(path: string): string {
  return path.replace(/\.gz$/i, "").replace(/(?<=\.(?:jsonl?|ndjson|sse|log))[.-]\d[\d_-]*$/i, "");
}
