/** A value as the XML-style templates write it: a string bare, and all else as JSON. */
const bare = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const json = JSON.stringify;
const each =
  (write, separator = "") =>
  (calls) =>
    calls.map(write).join(separator);
const fields = (input, write) =>
  Object.entries(input)
    .map(([key, value]) => write(key, value))
    .join("");
const around = (open, write, close) => (calls) => open + write(calls) + close;

const invokes = (prefix, attribute = (_value) => "") =>
  each(
    ({ name, input }) =>
      `<${prefix}invoke name="${name}">\n${fields(
        input,
        (key, value) =>
          `<${prefix}parameter name="${key}"${attribute(value)}>${bare(value)}</${prefix}parameter>\n`,
      )}</${prefix}invoke>\n`,
  );
const dsml = (prefix, section) =>
  around(
    `<${prefix}${section}>\n`,
    invokes(prefix, (value) => ` string="${typeof value === "string"}"`),
    `</${prefix}${section}>`,
  );
const deepseek = (write) =>
  around(
    "<｜tool▁calls▁begin｜>",
    each((call) => `<｜tool▁call▁begin｜>${write(call)}<｜tool▁call▁end｜>`),
    "<｜tool▁calls▁end｜>",
  );
const glm = (gap) =>
  each(
    ({ name, input }) =>
      `<tool_call>${name}${gap}${fields(
        input,
        (key, value) =>
          `<arg_key>${key}</arg_key>${gap}<arg_value>${bare(value)}</arg_value>${gap}`,
      )}</tool_call>`,
    gap,
  );

const MARK = "]<]minimax[>[";
const element = (key, value) => `${MARK}<${key}>${inside(value)}${MARK}</${key}>`;
function inside(value) {
  if (Array.isArray(value)) return value.map((item) => element("item", item)).join("");
  return typeof value === "object" ? fields(value, element) : bare(value);
}

function literal(value, scalar, key) {
  if (typeof value !== "object") return scalar(value);
  const write = (child) => literal(child, scalar, key);
  if (Array.isArray(value)) return `[${value.map(write)}]`;
  return `{${Object.entries(value).map(([name, child]) => `${key(name)}:${write(child)}`)}}`;
}
const gemma = (value) =>
  literal(value, (leaf) => (typeof leaf === "string" ? `<|"|>${leaf}<|"|>` : json(leaf)), String);
const python = (value) =>
  literal(value, (leaf) => (leaf === true ? "True" : leaf === false ? "False" : json(leaf)), json);
const xtml = (tag, attributes, body) =>
  `<|open|>${tag}${attributes}<|sep|>${body}<|close|>${tag}<|sep|>`;

/** Writes a list of `{ name, input }` as each model's chat template does. */
export const RENDER = {
  Hermes: each(
    ({ name, input }) => `<tool_call>\n${json({ name, arguments: input })}\n</tool_call>`,
    "\n",
  ),
  "Qwen XML": each(
    ({ name, input }) =>
      `<tool_call>\n<function=${name}>\n${fields(
        input,
        (key, value) => `<parameter=${key}>\n${bare(value)}\n</parameter>\n`,
      )}</function>\n</tool_call>`,
    "\n",
  ),
  "GLM 4.5": glm("\n"),
  "GLM 4.7": glm(""),
  "DeepSeek V3": deepseek(
    ({ name, input }) => `function<｜tool▁sep｜>${name}\n\`\`\`json\n${json(input)}\n\`\`\``,
  ),
  "DeepSeek V3.1": deepseek(({ name, input }) => `${name}<｜tool▁sep｜>${json(input)}`),
  "DeepSeek V3.2": dsml("｜DSML｜", "function_calls"),
  "DeepSeek V4.1": dsml("｜DSML｜ ", "calls"),
  "Kimi K2": around(
    "<|tool_calls_section_begin|>",
    each(
      ({ name, input }, index) =>
        `<|tool_call_begin|>functions.${name}:${index}<|tool_call_argument_begin|>${json(input)}<|tool_call_end|>`,
    ),
    "<|tool_calls_section_end|>",
  ),
  "Kimi K3": (calls) =>
    xtml(
      "tools",
      "",
      each(({ name, input }, index) =>
        xtml(
          "call",
          ` tool="${name}" index="${index + 1}"`,
          fields(input, (key, value) =>
            xtml("argument", ` key="${key}" type="${typeof value}"`, bare(value)),
          ),
        ),
      )(calls),
    ),
  "MiniMax M2": around("<minimax:tool_call>\n", invokes(""), "</minimax:tool_call>"),
  "MiniMax M3": around(
    `${MARK}<tool_call>\n`,
    each(({ name, input }) => `${MARK}<invoke name="${name}">${inside(input)}${MARK}</invoke>\n`),
    `${MARK}</tool_call>`,
  ),
  Harmony: each(
    ({ name, input }) =>
      `<|start|>assistant<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${json(input)}<|call|>`,
  ),
  "Gemma 4": each(({ name, input }) => `<|tool_call>call:${name}${gemma(input)}<tool_call|>`),
  "Llama JSON": each(({ name, input }) => json({ name, parameters: input }), "; "),
  "Llama tag": each(({ name, input }) => `<function=${name}>${json(input)}</function>`),
  "Llama list": around(
    "[",
    each(
      ({ name, input }) =>
        `${name}(${Object.entries(input).map(([key, value]) => `${key}=${python(value)}`)})`,
      ", ",
    ),
    "]",
  ),
  "Mistral v3": (calls) =>
    `[TOOL_CALLS] ${json(calls.map(({ name, input }) => ({ name, arguments: input, id: "abcDEF123" })))}`,
  "Mistral v11": each(
    ({ name, input }) => `[TOOL_CALLS]${name}[CALL_ID]abcDEF123[ARGS]${json(input)}`,
  ),
  "Mistral v13": each(({ name, input }) => `[TOOL_CALLS]${name}[ARGS]${json(input)}`),
  Anthropic: around("<function_calls>\n", invokes(""), "</function_calls>"),
};

export const offer = (schemas) => ({
  names: Object.keys(schemas),
  schemaFor: (name) => (Object.hasOwn(schemas, name) ? schemas[name] : undefined),
});

export const callsOf = (result) =>
  result.is === "calls"
    ? result.calls.map((call) => ({ name: call.name, input: JSON.parse(call.arguments) }))
    : [];
