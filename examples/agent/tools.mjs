import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";

const string = { type: "string" };
const object = (properties, required) => ({ type: "object", properties, required });

/** No tool makes a link, so a path that resolves inside the folder stays inside it. */
export function isInside(folder, path) {
  const way = relative(folder, resolve(folder, path));
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

export function scratchTools(folder) {
  return [
    {
      name: "write_file",
      description: "Write a file.",
      inputSchema: object({ path: string, content: string }, ["path", "content"]),
      async run({ path, content }) {
        await mkdir(dirname(resolve(folder, path)), { recursive: true });
        await writeFile(resolve(folder, path), content);
        return `Wrote ${path}.`;
      },
    },
    {
      name: "read_file",
      description: "Read a file, or its first lines.",
      inputSchema: object({ path: string, max_lines: { type: "integer", minimum: 1 } }, ["path"]),
      run: async ({ path, max_lines }) =>
        (await readFile(resolve(folder, path), "utf8")).split("\n", max_lines).join("\n"),
    },
    {
      name: "list_files",
      description: "List the files whose names match any of the globs, such as *.md, or all files.",
      inputSchema: object({ globs: { type: "array", items: string } }, []),
      run: async ({ globs = [] }) =>
        (await readdir(folder, { recursive: true })).filter(
          (name) =>
            globs.length === 0 || globs.some((glob) => name.endsWith(glob.replace(/^.*\*/, ""))),
        ),
    },
    {
      name: "todo_write",
      description: "Replace the whole to-do list.",
      inputSchema: object(
        {
          todos: {
            type: "array",
            items: object({ content: string, status: { enum: ["pending", "completed"] } }, [
              "content",
              "status",
            ]),
          },
        },
        ["todos"],
      ),
      async run({ todos }) {
        await writeFile(resolve(folder, "todos.json"), JSON.stringify(todos));
        return `The list has ${todos.length} items.`;
      },
    },
  ];
}
