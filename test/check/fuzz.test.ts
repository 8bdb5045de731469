import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkText } from "../../src/check/checkText";
import { pinEdits, pinState } from "../../src/check/fixtures/pin";
import { prepareParsedToolInput } from "../../src/core";
import { lineBatches } from "../../src/io/lines";
import { applyEdits } from "../../src/json/edits";
import { valueIndex, writtenOffset } from "../../src/json/escapedString";
import { openaiChat } from "../../src/live";
import { Project } from "../../src/project/project";
import { detailOf, formatDetail, parseDetail } from "../../src/runs/detailLine";
import { completions } from "../../src/server/completion";
import { definitionAt } from "../../src/server/definition";
import { diagnosticsOf } from "../../src/server/diagnostics";
import { checkDocument } from "../../src/server/file";
import { anyText, anyValue, runs, toolWithInputs } from "../support/generators";
import { chatChunk, chatReply, chatRequest } from "../support/shapes";

const project = new Project({ read: () => ({ cause: "there is no such file", missing: true }) });
const nonEmpty = anyText.filter(Boolean);

test("offsets in an escaped string lead to the same characters, and back", () => {
  const property = fc.property(
    anyText,
    fc.infiniteStream(fc.boolean()),
    fc.nat(),
    (value, choices, seed) => {
      const unit = (character) =>
        choices.next().value
          ? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`
          : JSON.stringify(character).slice(1, -1);
      const text = ` "${value.split("").map(unit).join("")}"`;
      const index = seed % (value.length + 1);
      const offset = writtenOffset(text, 1, index);
      expect(JSON.parse(`"${text.slice(offset)}`)).toBe(value.slice(index));
      expect(valueIndex(text, 1, offset)).toBe(index);
    },
  );
  fc.assert(property, runs(1000));
});

test("a detail line is one line, and reads back as it was, whatever the names", () => {
  const property = fc.property(
    nonEmpty,
    nonEmpty,
    nonEmpty,
    fc.constantFrom("x", 5),
    (name, model, field, sent) => {
      const prepared = prepareParsedToolInput(
        { name, inputSchema: { properties: { [field]: { type: "array" } } } },
        { [field]: sent },
      );
      const detail = detailOf(name, model, prepared);
      const line = formatDetail(detail);
      expect(line).not.toMatch(/\p{Cc}|[\u2028\u2029]/u);
      expect(parseDetail(`12:00 INFO ${line} later=1`)).toEqual(detail);
    },
  );
  fc.assert(property, runs(1000));
});

test("a stream gives back its calls however it is cut, in each real dialect", () => {
  const calls = fc.array(
    fc.record({
      name: fc.constantFrom("a", "b"),
      text: anyText,
      size: fc.integer({ min: 1, max: 9 }),
    }),
    { minLength: 1, maxLength: 4 },
  );
  const dialect = fc.record({
    index: fc.constantFrom("from 0", "from 1", "always 0", "absent"),
    later: fc.constantFrom("blank", "repeated", "absent"),
    ends: fc.boolean(),
  });
  const property = fc.property(calls, dialect, (sent, { index, later, ends }) => {
    const chunks = sent.flatMap(({ name, text, size }, at) => {
      const position = { index: { "from 0": at, "from 1": at + 1, "always 0": 0 }[index] };
      const [laterId, laterName] = { blank: ["", ""], repeated: [`id${at}`, name], absent: [] }[
        later
      ];
      const pieces = text.match(new RegExp(`.{1,${size}}`, "gs")) ?? [];
      return [
        chatChunk({ ...position, id: `id${at}`, function: { name, arguments: "" } }),
        ...pieces.map((piece) =>
          chatChunk({ ...position, id: laterId, function: { name: laterName, arguments: piece } }),
        ),
      ];
    });
    const joined = openaiChat.calls(ends ? [...chunks, chatChunk(undefined, "length")] : chunks);
    if (ends || sent.at(-1).text === "") expect(joined.at(-1).truncated).toBe(true);
    expect(joined).toMatchObject(
      sent.map(({ name, text }, at) => ({
        id: `id${at}`,
        name,
        arguments: text,
      })),
    );
  });
  fc.assert(property, runs(1000));
});

test("lines come out whole, at their offsets, however the bytes arrive", async () => {
  const LIMIT = 6;
  const chunks = fc.array(
    fc.string({ unit: fc.constantFrom("a", "b", "\r", "\n"), maxLength: 20 }),
  );
  const property = fc.asyncProperty(chunks, async (pieces) => {
    const text = pieces.join("");
    const found = [];
    const stream = Readable.from(pieces.map((piece) => Buffer.from(piece)));
    for await (const lines of lineBatches(stream, LIMIT)) {
      for (const { bytes, offset, length, ended } of lines) {
        if (bytes) expect(bytes.toString()).toBe(text.slice(offset, offset + length));
        found.push(bytes ? `${bytes}${ended ? "\n" : ""}` : "too long");
      }
    }
    const expected = text.split(/(?<=\n)/).filter(Boolean);
    expect(found).toEqual(
      expected.map((line) => (line.replace("\n", "").length > LIMIT ? "too long" : line)),
    );
  });
  await fc.assert(property, runs(1000));
});

const layout = fc.record({
  indent: fc.constantFrom("", "  ", "    ", "\t"),
  eol: fc.constantFrom("\n", "\r\n"),
  tail: fc.constantFrom("", ",", " // note }", ", // note,", " /* a */ , /* b */"),
  profile: fc.constantFrom("standard", "extended"),
  raw: fc.boolean(),
  title: anyText,
});

const fixtures = fc
  .tuple(toolWithInputs, layout)
  .map(([{ tool, inputs }, { indent, eol, tail, profile, raw, title }]) => {
    const cases = inputs.map((input) => ({
      name: title,
      tool: "t",
      arguments: raw ? JSON.stringify(input) : input,
      last: 0,
    }));
    const comment = indent === "" && tail.includes("//") ? `${tail}\n` : tail;
    return JSON.stringify({ tools: [tool], profile, cases }, null, indent)
      .replace(/"last": ?0/g, (last) => last + comment)
      .replaceAll("\n", eol);
  });

test("writing pins only inserts, and then they hold", () => {
  const property = fc.property(fixtures, (text) => {
    const before = checkText(project, "/a.toolcall.json", text, "named");
    const edits = before.calls.flatMap(pinEdits);
    for (const { range } of edits) expect(range.end).toEqual(range.start);
    const pinned = applyEdits(text, edits);
    const after = checkText(project, "/a.toolcall.json", pinned, "named");
    expect(after.findings).toEqual([]);
    expect(after.calls.map(pinState)).toEqual(Array(6).fill("holds"));
    const { cases, ...rest } = after.calls[0].record.value;
    expect({ ...rest, cases: cases.map(({ expect: _pin, ...testCase }) => testCase) }).toEqual(
      before.calls[0].record.value,
    );
    expect(pinned.match(/\/\/ note.*/g)).toEqual(text.match(/\/\/ note.*/g));
    if (text.includes("\r\n")) expect(pinned).not.toMatch(/[^\r]\n/);
  });
  fc.assert(property, runs(300));
});

test("no damage to a fixture or a log makes a feature throw", () => {
  const logs = anyValue.map((sent) =>
    JSON.stringify({
      request: chatRequest(),
      response: chatReply(sent),
      stream: [chatChunk(sent), sent],
    }),
  );
  const junk = fc.constantFrom("", '"', "{", "}", "[", "]", ",", "\\", "\n", "null", "/*");
  const property = fc.property(
    fc.oneof(fixtures, logs),
    fc.nat(),
    fc.nat(12),
    junk,
    (text, seed, length, inserted) => {
      const at = seed % text.length;
      const damaged = text.slice(0, at) + inserted + text.slice(at + length);
      const before = damaged.slice(0, at).split("\n");
      const position = { line: before.length - 1, character: before.at(-1).length };
      for (const uri of ["file:///a.toolcall.json", "file:///a.jsonl"]) {
        const file = checkDocument(project, uri, damaged, "named");
        completions(file, position);
        definitionAt(file, position);
        for (const { range } of diagnosticsOf(file)) {
          expect(range.end.line).toBeLessThan(damaged.split(/\r\n?|\n/).length);
        }
      }
    },
  );
  fc.assert(property, runs(400));
});
