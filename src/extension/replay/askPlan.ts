import * as vscode from "vscode";
import { nonEmpty, plural } from "../../core/json";
import type { Endpoint } from "../../replay/endpoint";
import type { LoggedRequest } from "../../replay/findRequests";
import { countRetooled, describePlan, type Plan } from "../../replay/plan";
import type { Change } from "../../replay/request";
import { ENOUGH_CALLS } from "../../runs/rates";
import { answered, pick } from "../questions";
import { rememberEndpoint, usedEndpoints } from "../record/memory";
import { pickEndpoint } from "../record/picks";
import { asText } from "../ui";
import { Keys } from "./keys";
import { pickTools } from "./pickTools";

const title = "Ask the Model Again";
const DIALOG = { title, ignoreFocusOut: true };

const CHANGES = [
  { is: "tools", label: "The tool definitions", detail: "Try a reworded schema or description." },
  { is: "model", label: "The model", detail: "Try another model at the same endpoint." },
  {
    is: "host",
    label: "The endpoint",
    detail: "Try another host, with the same model or another.",
  },
  { is: "nothing", label: "Nothing", detail: "See how often the same requests fail again." },
] as const;

/** Asks what to send and where, and then for leave to send it. Rejects if the user cancels. */
export async function askPlan(
  context: vscode.ExtensionContext,
  requests: readonly LoggedRequest[],
  failing: ReadonlySet<string>,
): Promise<Plan> {
  const placeHolder = `${plural(requests.length, "request")} led to this. What should change?`;
  const { is } = await pick(CHANGES, placeHolder, DIALOG);
  const change: Change = {};
  if (is === "tools") {
    change.tools = await pickTools(requests, failing, DIALOG);
    // It throws before the other questions are asked in vain.
    countRetooled(requests, change.tools);
  }
  const usual = await askEndpoint(
    context,
    "Which endpoint served the model? The prompts go there.",
  );
  const endpoint =
    is === "host"
      ? await askEndpoint(context, "Which other endpoint? The prompts go there too.")
      : usual;
  if (is === "model" || is === "host") change.model = await askModel(requests, endpoint);
  const baseline = is === "nothing" ? undefined : usual;
  const samples = await askSamples(requests.length, baseline ? 2 : 1);

  const plan = { requests, samples, endpoint, change, baseline };
  const detail = describePlan(plan).map(asText).join("\n\n");
  const total = requests.length * samples * (baseline ? 2 : 1);
  await answered(
    vscode.window.showWarningMessage(
      `Send ${plural(total, "request")}?`,
      { modal: true, detail },
      "Send",
    ),
  );
  return plan;
}

async function askEndpoint(
  context: vscode.ExtensionContext,
  placeholder: string,
): Promise<Endpoint> {
  const used = usedEndpoints(context);
  const upstream = await pickEndpoint(
    used.map((endpoint) => endpoint.upstream),
    { title, placeholder, prompt: "The endpoint's base URL." },
  );
  const endpoint = await new Keys(context.secrets).endpointAt(upstream, title);
  await rememberEndpoint(
    context,
    used.find((endpoint) => endpoint.upstream === upstream) ?? { upstream, port: 0 },
  );
  return endpoint;
}

async function askModel([first]: readonly LoggedRequest[], { host }: Endpoint): Promise<string> {
  const typed = vscode.window.showInputBox({
    ...DIALOG,
    prompt: `The model to try, as ${asText(host)} names it.`,
    placeHolder: "Model",
    value: nonEmpty(first?.body.model),
    validateInput: (text) => (text.trim() === "" ? "Type a model's name." : undefined),
  });
  return (await answered(typed)).trim();
}

async function askSamples(requests: number, sides: number): Promise<number> {
  const enough = Math.ceil(ENOUGH_CALLS / requests);
  const items = [...new Set([enough, 1, 5, enough * 3])].map((samples) => ({
    samples,
    label: `${plural(samples, "sample")} of each`,
    description: `${plural(samples * requests * sides, "request")} in all${samples < enough ? ", which shows only a very large change" : ""}`,
  }));
  const placeHolder = "How many samples? A model answers differently each time.";
  return (await pick(items, placeHolder, DIALOG)).samples;
}
