import { groupBy } from "../../core/collections";
import type { Path } from "../../core/json";
import { quote } from "../../core/messages/wording";
import { emptyPlaceholder } from "../../core/repairs/fieldRepairs";
import { replacesState } from "../../core/repairs/stateReplacing";
import { schemaOf, schemasUnder } from "../../core/schema/schema";
import type { FileContext } from "../../project/fileContext";
import { wholeGroups } from "../eventSet";
import { pathOfField } from "../fieldPath";
import { type Evidence, howOften, type Proposal } from "../suggestion";

const ANY_LIST = schemaOf({ type: "array" }, "full");

/** For each field in which a placeholder became `[]`, and still would. */
export function proposeForPlaceholders({ groups, sample, context }: Evidence): Proposal[] {
  if (context.settings.profile !== "standard") return [];
  const schemas = new Map(
    sample.calls.map(({ event, sent, tools }) => [
      event.group.detail.tool,
      tools.find(sent)?.inputSchema,
    ]),
  );
  const found = groups.flatMap((runGroup) => {
    const { tool, repairs } = runGroup.group.detail;
    return repairs.flatMap(({ kind, field: label }) => {
      if (kind !== emptyPlaceholder.kind) return [];
      const path = pathOfField(label, schemas.get(tool));
      const field = path.at(-1);
      return typeof field === "string" ? [{ runGroup, tool, field, path }] : [];
    });
  });
  const fields = groupBy(found, ({ tool, field }) => JSON.stringify([tool, field]));
  return [...fields.values()].flatMap((alike) => {
    if (!alike[0] || isGuarded(context, alike[0].tool, alike[0].path)) return [];
    const { tool, field } = alike[0];
    const counted = {
      events: wholeGroups([...new Set(alike.map(({ runGroup }) => runGroup))]),
      sampled: false,
    };
    return {
      kind: "placeholder",
      tool,
      message: `A placeholder became [] in ${quote(field)} of ${tool} ${howOften(counted)}`,
      action: "Mark the field, if it replaces state",
      advice: [
        `If ${tool} replaces its whole list on each call, that [] wiped it. A placeholder in a marked field is refused.`,
      ],
      change: { stateReplacing: { [tool]: [field] } },
      ...counted,
    };
  });
}

/** By toolmend.json, or by the tool's schema as the project now has it. */
function isGuarded(context: FileContext, toolName: string, path: Path): boolean {
  const found = context.find({ name: toolName }, []);
  const declared =
    "definition" in found ? schemasUnder(schemaOf(found.definition.inputSchema, "full"), path) : [];
  const scope = { toolName, stateReplacing: context.settings.stateReplacing };
  return [ANY_LIST, ...declared].some((schema) => replacesState(scope, path.at(-1), schema));
}
