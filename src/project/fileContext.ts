import { dirname, join } from "node:path";
import { groupBy } from "../core/collections";
import { cut, valueAt } from "../core/json";
import { findTool, type Named } from "../core/names";
import type { Settings } from "../core/types";
import type { ProviderName } from "../requests/providers";
import { type Definition, NO_DEFINITION } from "./definition";
import { isFixture } from "./fixtureName";
import type { Loaded, Project } from "./project";
import { CONFIG_FILE, type Config, mergeSettings } from "./settings";
import { foldersUp, pathFrom } from "./workspace";

export const TOOLS_FILE = "tools.json";

/** What "Start a tools file" writes in place of a schema. */
export const STUB_SCHEMA =
  'Replace this text with a JSON Schema: {"type": "object", "properties": {}, "required": []}';

/** One place that may define tools. */
export interface ToolSource {
  /** For the message that says where a tool was looked for. */
  label: string;
  byName: ReadonlyMap<string, readonly Definition[]>;
  /** It could not be read, so it may hold any tool. */
  problem: string | undefined;
}

export type Lookup = { definition: Definition } | { unchecked: string };

/** The settings and the tools that apply to one file, from the files around it. */
export class FileContext {
  /** Every path that was tried, found or not: a change to any of them may change a verdict. */
  readonly consulted = new Set<string>();
  /** Files that were needed and could not be read. */
  readonly problems = new Set<string>();
  readonly configPath: string | undefined;
  readonly settings: Settings;
  /** Set when `toolmend.json` cannot be read, since it may change any verdict. */
  readonly unusable: string | undefined;
  /** Set when `toolmend.json` has keys that Toolmend does not know. The rest of it applies. */
  readonly ignored: string | undefined;
  readonly configuredTools: readonly string[];
  /** Undefined unless the user has chosen some. */
  readonly providers: readonly ProviderName[] | undefined;
  private readonly files = new Map<string, ToolSource>();
  private shared: ToolSource[][] | undefined;

  constructor(
    private readonly project: Project,
    readonly path: string,
  ) {
    const [configPath, config] = this.nearest(CONFIG_FILE, (at) => project.config(at)) ?? [];
    const usable: Config = config && !("cause" in config) ? config : { tools: [] };
    this.configPath = configPath;
    this.configuredTools = usable.tools;
    this.providers = project.overrides.providers ?? usable.providers;
    this.settings = mergeSettings(usable, { profile: project.overrides.profile });
    if (configPath && usable.unknownKeys?.length) {
      const keys = usable.unknownKeys.map((key) => JSON.stringify(key)).join(", ");
      this.ignored = `In ${pathFrom(path, configPath)}, Toolmend does not know ${cut(keys, 200)}, which therefore has no effect.`;
    }
    if (configPath && config && "cause" in config) {
      this.unusable = `Cannot read ${pathFrom(path, configPath)}: ${config.cause}.`;
    }
  }

  toolsFile(path: string): ToolSource {
    this.consulted.add(path);
    let source = this.files.get(path);
    if (!source) {
      const label = pathFrom(this.path, path);
      const loaded = this.project.toolsFile(path);
      source = Array.isArray(loaded)
        ? sourceOf(loaded.length > 0 ? label : `${label} (which defines no tool)`, loaded)
        : {
            label,
            byName: new Map(),
            problem: `Cannot read the tools file ${label}: ${loaded.cause}.`,
          };
      this.files.set(path, source);
    }
    return source;
  }

  /** `own` holds the file's own levels, nearest first. The first level that defines the name wins. */
  find(call: Named, own: readonly (readonly ToolSource[])[], schemaId?: string): Lookup {
    const looked: string[] = [];
    let stub: Definition | undefined;
    for (const level of this.levels(own)) {
      for (const { byName, label } of level) {
        const named = byName.get(call.name) ?? [];
        const definition =
          schemaId === undefined
            ? findTool(named, call)
            : named.find((candidate) => candidate.schemaId === schemaId);
        if (definition && !isStub(definition)) return { definition };
        stub ??= definition;
        looked.push(label);
      }
      // A later level might give the wrong schema in place of the one that cannot be read.
      const broken = level.find(({ problem }) => problem);
      if (broken) {
        return { unchecked: `Its definition may be in ${broken.label}, which cannot be read.` };
      }
    }
    if (stub) return { definition: stub };
    const upward = this.shared?.at(-1)?.length
      ? []
      : [`a ${TOOLS_FILE} in this folder or one above it`];
    const places = [...new Set([...looked, ...upward])].join(", then ");
    return { unchecked: `No definition was found. Looked for it in ${places}.` };
  }

  /** Every tool that a call in this file could name. */
  available(own: readonly (readonly ToolSource[])[]): Definition[] {
    const all = [...this.levels(own)].flat().flatMap(({ byName }) => [...byName.values()].flat());
    return [...groupBy(all, ({ name }) => name).values()].flatMap(
      (named) => named.find((definition) => !isStub(definition)) ?? named.slice(0, 1),
    );
  }

  private *levels(own: readonly (readonly ToolSource[])[]): Generator<readonly ToolSource[]> {
    yield* own;
    this.shared ??= this.readSharedLevels();
    for (const level of this.shared) {
      for (const { problem } of level) if (problem) this.problems.add(problem);
      yield level;
    }
  }

  private readSharedLevels(): ToolSource[][] {
    const [path, loaded] = this.nearest(TOOLS_FILE, (at) => this.project.toolsFile(at)) ?? [];
    // Nobody named this file, so it may be some other program's.
    const nearest =
      loaded && "cause" in loaded && loaded.cause === NO_DEFINITION ? undefined : path;
    const levels = [
      this.project.overrides.tools ?? [],
      this.configuredTools,
      nearest ? [nearest] : [],
    ];
    const files = levels.map((paths) => paths.map((path) => this.toolsFile(path)));
    const { recorded } = this.project.overrides;
    return recorded ? [...files, [sourceOf("the runs that the proxy recorded", recorded)]] : files;
  }

  private nearest<Content extends object>(
    name: string,
    load: (path: string) => Loaded<Content>,
  ): [string, Loaded<Content>] | undefined {
    const { folder: start = dirname(this.path), home } = this.project.overrides;
    const fallback = isFixture(this.path) ? undefined : home?.();
    for (const folder of new Set([...foldersUp(start), ...(fallback ? foldersUp(fallback) : [])])) {
      const path = join(folder, name);
      this.consulted.add(path);
      const loaded = load(path);
      if (!("missing" in loaded && loaded.missing)) return [path, loaded];
    }
    return undefined;
  }
}

/** It waits for a schema, so it must not hide one that is written elsewhere. */
function isStub({ record, path }: Definition): boolean {
  return valueAt(record.value, [...path, "inputSchema"]) === STUB_SCHEMA;
}

export function sourceOf(label: string, definitions: readonly Definition[]): ToolSource {
  return { label, byName: groupBy(definitions, ({ name }) => name), problem: undefined };
}
