import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { startClient } from "../support/languageClient";
import { scratch } from "../support/scratch";

const tools = (type) => [{ name: "count", inputSchema: { properties: { n: { type } } } }];
const sends = (n, name = undefined) => ({ name, tool: "count", arguments: JSON.stringify({ n }) });
const json = (cases) => JSON.stringify(cases, null, 2);

async function openCases(cases) {
  const folder = scratch({ "tools.json": tools("integer") });
  const client = await startClient(folder.root, { hasExtension: true });
  const file = await client.open(folder.write("a.toolcall.json", json(cases)));
  const refs = (await file.ask("codeLens"))
    .filter(({ command }) => command.title === "Pin outcome")
    .map(({ command }) => command.arguments[0]);
  /** The call's place among the cases of `text`, or why it has none. */
  const follow = async (ref, text) => {
    await file.change(text);
    const found = await client.request("follow", ref);
    return found.identity?.index ?? found;
  };
  return { client, file, refs, follow };
}

test("lenses that are clicked at once pin their own cases", async () => {
  const { client, file, refs } = await openCases([sends("a"), sends("a"), sends("a")]);
  await Promise.all([client.run("pin", refs[0]), client.run("pin", refs[2])]);
  expect(JSON.parse(file.text()).map((testCase) => "expect" in testCase)).toEqual([
    true,
    false,
    true,
  ]);
});

const [A, B, C] = [sends("a"), sends("b"), sends("c")];
test.each([
  ["a case above it", [A, B], [C, A, B], 2],
  ["a move", [A, B, C], [B, C, A], 0],
  ["new arguments", [A, B, C], [A, sends("z"), C], 1],
  ["new arguments, beside its copy", [A, B, B], [A, sends("z"), B], 1],
  ["a new name", [A, sends("b", "old")], [C, A, sends("b", "new")], 2],
  ["new arguments and a move", [A, sends("b", "kept")], [sends("z", "kept"), A], 0],
  ["its removal", [A, B, C], [A, C], "removed"],
  ["another case in its place", [A, sends("b", "one")], [A, sends("c", "two")], "removed"],
])("the second call is followed through %s", async (_name, before, after, place) => {
  const { refs, follow } = await openCases(before);
  expect(await follow(refs[1], json(after))).toBe(place);
});

test("a call is hidden while half typed, and found again after that or an undo", async () => {
  const { client, refs, follow } = await openCases([A, B, C]);
  expect(await follow(refs[1], json([A, B, C]).replace('\\"b', '\\"\\x'))).toBe("hidden");
  expect(await follow(refs[1], json([A, sends("z"), C]))).toBe(1);
  expect(await follow(refs[1], json([A, C]))).toBe("removed");
  expect(await client.run("pin", refs[1])).toBe(false);
  expect(await follow(refs[1], json([A, sends("z"), C]))).toBe(1);
});

test("pins are checked against the tools on disk, though nothing reported the change", async () => {
  const folder = scratch({
    "toolmend.json": { tools: ["./tools/github.json"] },
    "tools/github.json": tools("integer"),
    "other/github.json": tools("boolean"),
    "a.toolcall.json": { ...sends(1), expect: { outcome: "valid" } },
  });
  const client = await startClient(folder.root);
  await client.open(folder.path("tools/github.json"));
  const { uri, diagnostics } = await client.open(folder.path("a.toolcall.json"));
  const drift = async () => (await client.request("pins", { uri })).cases[0].drift?.message;
  expect(await drift()).toBeUndefined();
  renameSync(folder.path("tools"), folder.path("old"));
  expect(await drift()).toContain("can no longer be checked");
  renameSync(folder.path("other"), folder.path("tools"));
  expect(await drift()).toContain("now it is invalid");
  await expect
    .poll(() => diagnostics().map(({ message }) => message), { timeout: 60_000 })
    .toEqual([expect.stringContaining("now it is invalid")]);
});
