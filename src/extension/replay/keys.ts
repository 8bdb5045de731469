import * as vscode from "vscode";
import { Endpoint, faultOfKey } from "../../replay/endpoint";
import { answered, pick } from "../questions";
import { asText, inform } from "../ui";

/** One secret for all of them, since VS Code 1.96 cannot list secrets. */
const SECRET = "endpointKeys";

/** The user's keys in VS Code's secret storage, each under the base URL that it was typed for. */
export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  /** Asks for the key the first time. */
  async endpointAt(written: string, title: string): Promise<Endpoint> {
    const url = new URL(written);
    const { shown } = new Endpoint(url, undefined);
    const ask = (): Thenable<string | undefined> =>
      vscode.window.showInputBox({
        title,
        prompt: `The API key for ${asText(shown)}, or nothing if it needs none. It is kept in VS Code's secret storage, and sent only there.`,
        placeHolder: "API key",
        password: true,
        ignoreFocusOut: true,
        validateInput: faultOfKey,
      });
    const key = (await this.read())[shown] ?? (await answered(ask()));
    await this.write({ ...(await this.read()), [shown]: key });
    return new Endpoint(url, key);
  }

  async forget(shown: string): Promise<void> {
    const { [shown]: _forgotten, ...rest } = await this.read();
    await this.write(rest);
  }

  async pickAndForget(): Promise<void> {
    const items = Object.keys(await this.read()).map((url) => ({ label: asText(url), url }));
    if (items.length === 0) return inform("Toolmend keeps no API key.");
    const picked = await pick(items, "Forget which endpoint's key?");
    await this.forget(picked.url);
    inform(`The key for ${picked.url} is forgotten.`);
  }

  private async read(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get(SECRET)) ?? "{}");
  }

  private write(keys: Record<string, string>): Thenable<void> {
    return this.secrets.store(SECRET, JSON.stringify(keys));
  }
}
