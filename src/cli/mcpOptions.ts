import { UsageError } from "./command";
import { keyIn, upstreamFrom } from "./proxyOptions";

/** The options by which `mcp` and `tools` reach a Streamable HTTP server. */
export const HTTP_OPTIONS = {
  url: { type: "string" },
  "key-env": { type: "string" },
  header: { type: "string", multiple: true },
} as const;

interface HttpValues {
  url?: string;
  "key-env"?: string;
  header?: string[];
}

export function httpServerFrom(
  values: HttpValues,
  command: string | undefined,
): { url: URL; headers: Headers } | undefined {
  if (values.url === undefined) {
    if (values["key-env"] ?? values.header)
      throw new UsageError("--key-env and --header go with --url.");
    return undefined;
  }
  if (command !== undefined)
    throw new UsageError("Give the server's --url or its command, not both.");
  const [headers, key] = [new Headers(), keyIn(values["key-env"], "--url")];
  try {
    if (key) headers.set("authorization", `Bearer ${key}`);
    for (const header of values.header ?? []) {
      const [, name = "", value = ""] = /^([^:]*):(.*)$/s.exec(header) ?? [];
      headers.append(name, value);
    }
  } catch {
    // Node's own words would quote the value.
    throw new UsageError(
      '--header takes "Name: value", and neither it nor a key may hold a line break.',
    );
  }
  return { url: upstreamFrom(values.url, "--url"), headers };
}
