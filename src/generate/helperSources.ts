/** The language of a project's tests. */
interface TestLanguage {
  load(names: string, from: string): string;
  typed: boolean;
  commonJs: boolean;
}

export function adapterSource(dialect: TestLanguage): string {
  const { load, type, types, exported, exports, pathImport, fromHere } = phrasesOf(dialect);
  return `// The tests in this folder reach the repair layer only through this file, which Toolmend writes
// once. To test a layer of your own, make \`prepare\` call it and return its result in this form.
${pathImport}${types("PrepareOptions, ToolDefinition")}${load("{ prepareParsedToolInput, prepareToolInput }", "toolmend")}${load("{ readToolsFile }", "toolmend/loop")}
/** \`sent\` is the raw text of the arguments, or input that the provider has already parsed. */
${exported}function prepare(tool${type("ToolDefinition")}, sent${type("unknown")}, options${type("PrepareOptions")}) {
  const result =
    typeof sent === "string"
      ? prepareToolInput(tool, sent, options)
      : prepareParsedToolInput(tool, sent, options);
  switch (result.outcome) {
    case "valid":
      return { outcome: "valid", input: result.input };
    case "repaired":
      return { outcome: "repaired", input: result.input, repairs: result.repairs };
    case "invalid":
      return { outcome: "invalid", reason: result.reason, message: result.message };
  }
}

/** A tool as its tools file defines it now, so that a change of schema shows in the tests. */
${exported}function readTool(file${type("string")}, name${type("string")}, namespace${type("string").replace(":", "?:")}) {
  const path = ${fromHere("file")};
  const tool = readToolsFile(path).find(
    (other) => other.name === name && (namespace === undefined || (other.namespace ?? "") === namespace),
  );
  if (!tool) throw new Error(\`\${path} no longer defines "\${name}".\`);
  return tool;
}
${exports("prepare, readTool")}`;
}

/** Apart from the adapter, since that is the user's to edit and is never written again. */
export function projectSource(dialect: TestLanguage): string {
  const { load, type, types, exported, exports, pathImport, fromHere } = phrasesOf(dialect);
  return `// What the tests need besides the adapter. Toolmend writes this file once.
${pathImport}${types("PrepareOptions, ToolDefinition")}${types("ToolCall", "toolmend/loop")}${load("{ createDispatcher, openaiChat, readConfig }", "toolmend/loop")}
/** The toolmend.json that applies in \`folder\` now, with what a case sets for itself. */
${exported}function readOptions(folder${type("string")}, own${type("PrepareOptions")} = {})${type("PrepareOptions")} {
  const config = readConfig(${fromHere("folder")});
  const guards = new Map(Object.entries(config.stateReplacing ?? {}));
  for (const [tool, fields] of Object.entries(own.stateReplacing ?? {})) {
    guards.set(tool, [...(guards.get(tool) ?? []), ...fields]);
  }
  const fields = { ...config.aliases?.fields };
  for (const [tool, names] of Object.entries(own.aliases?.fields ?? {})) {
    fields[tool] = { ...fields[tool], ...names };
  }
  const aliases = { tools: { ...config.aliases?.tools, ...own.aliases?.tools }, fields };
  return { ...config, ...own, stateReplacing: Object.fromEntries(guards), aliases };
}

/** What the dispatcher makes of a call, its name included, when only \`tools\` are on offer. */
${exported}async function dispatch(call${type("ToolCall | undefined")}, tools${type("ToolDefinition[]")}, options${type("PrepareOptions")}) {
  let result${type("Record<string, unknown>")} = { outcome: "no call" };
  const run = createDispatcher({
    ...options,
    tools: tools.map((tool) => ({ ...tool, run() {} })),
    recorder: {
      record(_call, prepared) {
        result =
          prepared.outcome === "invalid"
            ? { outcome: "invalid", reason: prepared.reason, message: prepared.message }
            : { ...prepared };
      },
    },
  });
  if (call) await run(call);
  return result;
}

/** The calls that a loop finds in a reply with this message. */
${exported}function readCalls(message${type("object")}, tools${type("ToolDefinition[]")}, options${type("PrepareOptions")}) {
  const request = { model: "any", messages: [], tools: openaiChat.definitions(tools) };
  const choice = { message: { role: "assistant", ...message }, finish_reason: "stop" };
  return openaiChat.read(request, { choices: [choice] }, options).calls;
}
${exports("dispatch, readCalls, readOptions")}`;
}

function phrasesOf({ load, typed, commonJs }: TestLanguage) {
  return {
    load,
    type: (annotation: string) => (typed ? `: ${annotation}` : ""),
    types: (names: string, from = "toolmend") =>
      typed ? `import type { ${names} } from "${from}";\n` : "",
    exported: commonJs ? "" : "export ",
    exports: (names: string) => (commonJs ? `\nmodule.exports = { ${names} };\n` : ""),
    pathImport: commonJs
      ? load("{ resolve }", "node:path")
      : load("{ fileURLToPath }", "node:url") + load("{ dirname, resolve }", "node:path"),
    fromHere: (path: string) =>
      `resolve(${commonJs ? "__dirname" : "dirname(fileURLToPath(import.meta.url))"}, ${path})`,
  };
}
