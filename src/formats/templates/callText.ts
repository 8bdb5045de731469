import { isObject, parseJson } from "../../core/json";
import { call, type Match } from "../format";

/** Reads the text of calls that Groq rejected: JSON, perhaps broken, or Llama's function tag. */
export function readFailedGeneration(generation: string): Match {
  const matches = generation
    .split(/<\/?tool_call>|(?=<function=)/)
    .flatMap((part) => readCallText(part.trim()));
  return {
    is: "calls",
    calls: matches.flatMap((match) => (match?.is === "call" ? [match.call] : [])),
  };
}

function readCallText(body: string): (Match | undefined)[] | Match | undefined {
  const parsed = parseJson(body);
  if (parsed !== undefined) {
    return [parsed]
      .flat()
      .filter(isObject)
      .map((item) => call(undefined, item.name, { arguments: item.arguments ?? item.parameters }));
  }

  const tagged = /^<function=([\w.-]+)[>= ]?/.exec(body);
  if (tagged) {
    const rest = body.slice(tagged[0].length).replace(/>?(<\/function>)?$/, "");
    return call(undefined, tagged[1], { arguments: rest });
  }
  const named = /^\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"\s*:\s*/.exec(body);
  // The last brace closes the call, not its arguments.
  return named
    ? call(undefined, named[1], { arguments: body.slice(named[0].length).replace(/\}$/, "") })
    : undefined;
}
