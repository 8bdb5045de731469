/** A tool, or a call to one. */
export interface Named {
  name: string;
  namespace?: string;
}

/** Stands for the name of a call that has none, since APIs reject an empty one in history. */
export const UNNAMED = "unnamed";

/** The tool that a call names. Where only one side gives a namespace, the name must be enough. */
export function findTool<Tool extends Named>(
  tools: readonly Tool[],
  { name, namespace }: Named,
): Tool | undefined {
  const exact = tools.find((tool) => tool.name === name && tool.namespace === namespace);
  if (exact || !tools.some((tool) => tool.name === name)) return exact;
  if (namespace !== undefined) {
    // Tools that know of no namespace were put into one by whoever wrote the request.
    return isGrouped({ name, namespace }) && tools.some((tool) => tool.namespace)
      ? undefined
      : tools.find((tool) => tool.name === name && tool.namespace === undefined);
  }
  const namesakes = tools.filter((tool) => tool.name === name);
  return new Set(namesakes.map((tool) => tool.namespace)).size === 1 ? namesakes[0] : undefined;
}

/** OpenAI's tool search gives a function that is in no namespace one of its own name. */
export function isGrouped({ name, namespace }: Named): boolean {
  return namespace !== undefined && namespace !== name;
}

export function qualifiedName({ name, namespace }: Named): string {
  return namespace === undefined ? name : `${namespace}.${name}`;
}
