import { isObject, valueAt } from "../../core/json";
import type { Format } from "../../formats/format";
import { call, definition, OPAQUE, parsedInput } from "../../formats/format";
import { type ObjectSchema, objectSchema, type Provider } from "../provider";
import { readReply } from "../reply";

export const mcpFormat: Format = {
  detect: /"tools\\?\/call"/,
  read: [
    {
      on: ["method"],
      read: ({ method, params, id }) =>
        method === "tools/call" && isObject(params)
          ? call(typeof id === "number" ? String(id) : id, params.name, {
              arguments: parsedInput(params.arguments),
              argumentsAt: ["params", "arguments"],
              nameAt: ["params", "name"],
            })
          : method === "prompts/get"
            ? OPAQUE
            : undefined,
    },
    {
      on: ["isError", "jsonrpc"],
      read: (node) =>
        Array.isArray(valueAt(node, "jsonrpc" in node ? ["result", "content"] : ["content"]))
          ? OPAQUE
          : undefined,
    },
    { on: ["inputSchema"], read: (node) => definition(node, node.inputSchema, ["inputSchema"]) },
  ],
};

/** The Model Context Protocol, from a server's side: `calls` takes a `tools/call` request. */
export const mcp: Provider<
  { name: string; description?: string; inputSchema: ObjectSchema },
  { content: { type: "text"; text: string }[]; isError: boolean }
> = {
  definitions: (tools) =>
    tools.map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: objectSchema(tool),
    })),
  calls: (request) =>
    readReply({ format: mcpFormat }, request).calls.map(({ reply: _reply, ...call }) => call),
  result: ({ content, isError }) => ({ content: [{ type: "text", text: content }], isError }),
};
