import * as vscode from "vscode";
import { callCommands } from "./callCommands";
import { runCommands } from "./runs/commands";
import { openSample, openWalkthrough } from "./sample";
import type { Services } from "./services";
import { suggestionCommands } from "./suggest/commands";
import { showFailure } from "./ui";

export function registerCommands(services: Services): vscode.Disposable[] {
  const table: Record<string, (...args: never[]) => unknown> = {
    ...callCommands(services),
    ...runCommands(services),
    ...suggestionCommands(services),
    "toolmend.recordAgent": () => services.recording.record(),
    "toolmend.stopRecording": () => services.recording.stop(),
    "toolmend.openSample": () => openSample(services),
    "toolmend.openWalkthrough": () => openWalkthrough(services),
    "toolmend.showOutput": () => services.log.show(),
    "toolmend.restartServer": () => services.server.restart(),
  };
  return Object.entries(table).map(([name, run]) =>
    vscode.commands.registerCommand(name, async (...args: unknown[]) => {
      try {
        await run(...(args as never[]));
      } catch (error) {
        showFailure(error);
      }
    }),
  );
}
