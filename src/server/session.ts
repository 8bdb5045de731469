import { basename, sep } from "node:path";
import {
  type ClientCapabilities,
  type Connection,
  Emitter,
  TextDocuments,
} from "vscode-languageserver";
import { TextDocument } from "vscode-languageserver-textdocument";
import { ProjectTools } from "../generate/projectTools";
import { type TestProject, testProjectOf } from "../generate/testProject";
import { UserError } from "../io/problem";
import { stampOf } from "../io/stamp";
import { isFixture } from "../project/fixtureName";
import { mayConcernTools } from "../project/knownFormats";
import { Project } from "../project/project";
import { isInside } from "../project/workspace";
import { type InitializationOptions, LOG_LANGUAGE } from "../protocol";
import { Buffers } from "./buffers";
import { CallTracker } from "./callTracker";
import { type CheckedDocument, checkDocument } from "./file";
import { isFileUri, pathOfUri } from "./uris";

/** The open documents, their verdicts, and which files each verdict depends on. */
export class Session {
  readonly documents = new TextDocuments(TextDocument);
  readonly buffers = new Buffers(this.documents);
  readonly project = new Project(this.buffers, {
    // Of several folders, none is more the log's than another.
    home: () => (this.folders.length === 1 ? this.folders[0] : undefined),
  });
  client: InitializationOptions & { capabilities: ClientCapabilities } = { capabilities: {} };
  folderUris: string[] = [];

  private readonly checked = new Map<string, CheckedDocument | undefined>();
  /** Kept for closed fixtures too, since the Test Explorer shows them. */
  private readonly dependencies = new Map<string, { paths: string[]; stamp: string }>();
  private readonly trackers = new Map<string, CallTracker>();
  private readonly named = new Set<string>();
  private readonly stale = new Emitter<string[]>();
  private readonly consulted = new Emitter<ReadonlySet<string>>();
  /** Fires with the documents whose verdicts must be worked out again. */
  readonly onStale = this.stale.event;
  readonly onConsulted = this.consulted.event;

  constructor(readonly connection: Connection) {
    this.documents.onDidChangeContent(({ document: { uri } }) => this.changed(uri));
    this.documents.onDidClose(({ document: { uri } }) => {
      this.named.delete(uri);
      this.trackers.get(uri)?.release();
      this.changed(uri);
    });
  }

  get folders(): string[] {
    return this.folderUris.filter(isFileUri).map(pathOfUri);
  }

  testProjectOf(path: string): TestProject {
    const { sampleFolder } = this.client;
    return testProjectOf(
      this.project.workspace,
      path,
      sampleFolder && isInside(sampleFolder, path) ? [sampleFolder] : this.folders,
    );
  }

  /** The tools files that a fixture or a test follows, when it is made from the file at `path`. */
  projectToolsOf(path: string): ProjectTools {
    return new ProjectTools(this.project, this.testProjectOf(path), path);
  }

  /** An open document. Undefined for one that plainly has nothing to do with tools. */
  fileAt(uri: string): CheckedDocument | undefined {
    const document = this.documents.get(uri);
    if (!document) return undefined;
    this.noticeMissedChanges(uri);
    if (!this.checked.has(uri)) {
      const text = document.getText();
      const named =
        this.named.has(uri) || document.languageId === LOG_LANGUAGE || isFixture(pathOfUri(uri));
      const relevant = named || mayConcernTools(text);
      this.checked.set(uri, relevant ? this.check(uri, text, named) : undefined);
    }
    return this.checked.get(uri);
  }

  /** `read`, with no verdict kept from before. */
  readAfresh(uri: string): CheckedDocument {
    this.checked.delete(uri);
    return this.read(uri);
  }

  /** Any file, open or not. Throws if it cannot be read. */
  read(uri: string): CheckedDocument {
    const open = this.fileAt(uri);
    if (open) return open;
    const file = this.project.workspace.read(pathOfUri(uri));
    if (!("text" in file))
      throw new UserError(`Cannot read ${basename(pathOfUri(uri))}: ${file.cause}.`);
    return this.check(uri, file.text, true);
  }

  markNamed(uri: string): void {
    this.named.add(uri);
    this.changed(uri);
  }

  /** A file or a folder has changed, in a buffer or on disk. */
  changed(uri: string): void {
    const path = pathOfUri(uri);
    const dependents = [...this.dependencies]
      .filter(([, { paths }]) =>
        paths.some((consulted) => consulted === path || consulted.startsWith(path + sep)),
      )
      .map(([dependent]) => dependent);
    const uris = [...new Set([uri, ...dependents])];
    for (const stale of uris) this.checked.delete(stale);
    this.stale.fire(uris);
  }

  /** A watcher can miss a change, as when a folder or a link above the file is replaced. */
  private noticeMissedChanges(uri: string): void {
    const known = this.dependencies.get(uri);
    if (!known || known.stamp === stampOf(known.paths)) return;
    known.stamp = stampOf(known.paths);
    this.changed(uri);
  }

  private check(uri: string, text: string, named: boolean): CheckedDocument {
    const tracker = this.trackers.get(uri) ?? new CallTracker();
    this.trackers.set(uri, tracker);
    const file = checkDocument(this.project, uri, text, named ? "named" : "found", tracker);
    const { consulted } = file.context;
    const paths = [...consulted];
    if (file.calls.length > 0 && this.dependencies.get(uri)?.paths.length !== paths.length) {
      this.connection.console.log(
        `For ${file.path}, tools and settings were looked for in:\n${paths.map((path) => `  ${path}`).join("\n")}`,
      );
    }
    this.dependencies.set(uri, { paths, stamp: stampOf(paths) });
    if (named || file.calls.length > 0) this.consulted.fire(consulted);
    return file;
  }
}
