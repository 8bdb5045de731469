import { afterAll, expect, test } from "vitest";
import { installModel } from "../eval/install.mjs";
import { startLlama } from "../eval/serve.mjs";
import { startProxy } from "../support/proxy";
import { ask, requestCase } from "../support/rejections";
import { scratch } from "../support/scratch";
import { stepsOf } from "../support/steps";

const llama = await startLlama(installModel("ibm-granite/granite-4.0-350m"), true);
afterAll(llama.stop);

const withField = (field) => {
  const { request } = requestCase("llamacpp-unanchored-pattern");
  request.tools[0].function.parameters.properties.folder = field;
  return { ...request, max_tokens: 1 };
};

test.each([
  [
    "a stored call that does not parse",
    500,
    { ...requestCase("llamacpp-lone-brace-in-history").request, max_tokens: 1 },
  ],
  ["a pattern with no anchors", 400, withField({ type: "string", pattern: "\\S" })],
  ["a pattern with a Unicode property", 400, withField({ type: "string", pattern: "^\\p{L}+$" })],
  ["a field whose schema is true", 400, withField(true)],
  ["a reference to the root", 400, withField({ $ref: "#" })],
  ["a reference that leads nowhere", 400, withField({ $ref: "#/$defs/gone" })],
])(
  "llama.cpp rejects %s, takes it through the proxy, and `check` foresees it",
  async (_what, status, request) => {
    await expect(ask("chat", { baseURL: llama.url }, request)).rejects.toMatchObject({ status });
    const proxy = await startProxy(llama.url);
    for (const stream of [true, false]) await ask("chat", { baseURL: proxy.url }, request, stream);
    await proxy.stop();
    const steps = stepsOf(proxy.run).filter(({ type }) => type === "error" || type === "mend");
    expect(steps.map((step) => [step.type, step.status])).toEqual([
      ["error", status],
      ["mend", undefined],
    ]);
    const { requestFaults } = scratch({ "a.json": request }).json(
      "check",
      "a.json",
      "--for=llama.cpp",
    );
    expect(requestFaults.length).toBe(1);
  },
);

test("the model makes its call under a mended schema", async () => {
  const { request } = requestCase("llamacpp-unanchored-pattern");
  const proxy = await startProxy(llama.url);
  const { calls } = await ask(
    "chat",
    { baseURL: proxy.url },
    { ...request, temperature: 0, max_tokens: 80 },
  );
  expect(calls).toMatchObject([{ name: "search_notes", input: { pattern: "shelf" } }]);
});
