import type { ProfileName } from "../core/types";
import type { ProviderName } from "../requests/providers";
import { type Definition, parseToolsFile } from "./definition";
import { type Config, parseConfig } from "./settings";
import type { Workspace } from "./workspace";

/** What the command line adds to the files' own settings. */
interface Overrides {
  /** Absolute paths. */
  tools?: readonly string[];
  profile?: ProfileName;
  providers?: readonly ProviderName[];
  /** Where settings and tools files are looked for, in place of each file's own folder. */
  folder?: string;
  /** The project at hand, whose settings and tools apply to a log that has none around it. */
  home?(): string | undefined;
  /** Tools from the proxy's runs, for a name that no file defines. */
  recorded?: readonly Definition[];
}

export type Loaded<Content> = Content | { cause: string; missing?: boolean };

/** Tools files and `toolmend.json`, parsed again only when their text changes. */
export class Project {
  private readonly toolsFiles = new Map<string, { text: string; content: Loaded<Definition[]> }>();
  private readonly configs = new Map<string, { text: string; content: Loaded<Config> }>();

  constructor(
    readonly workspace: Workspace,
    readonly overrides: Overrides = {},
  ) {}

  toolsFile(path: string): Loaded<Definition[]> {
    return this.load(this.toolsFiles, path, parseToolsFile);
  }

  config(path: string): Loaded<Config> {
    return this.load(this.configs, path, parseConfig);
  }

  private load<Content>(
    cache: Map<string, { text: string; content: Loaded<Content> }>,
    path: string,
    parse: (path: string, text: string) => Loaded<Content>,
  ): Loaded<Content> {
    const file = this.workspace.read(path);
    if (!("text" in file)) return file;
    const known = cache.get(path);
    const content = known?.text === file.text ? known.content : parse(path, file.text);
    cache.set(path, { text: file.text, content });
    return content;
  }
}
