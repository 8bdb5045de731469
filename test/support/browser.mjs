import { execSync } from "node:child_process";
import { chromium } from "playwright-core";
import { findOnPath } from "../../scripts/codeServer.mjs";

/** The headless shell is Chromium without a window's own controls, and starts faster. */
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
const locate = () => NAMES.map(findOnPath).find(Boolean);

/** The path of a Chromium, which is installed from Debian's packages when running as root. */
export function findChromium() {
  if (!locate() && process.getuid?.() === 0 && findOnPath("apt-get")) {
    execSync(`apt-get update -qq && apt-get install -y -qq ${NAMES[0]}`, { stdio: "inherit" });
  }
  return locate();
}

/** A browser with no history. */
export function launchBrowser({ viewport } = {}) {
  const executablePath = findChromium();
  if (!executablePath) throw new Error("Install Chromium, as `chromium` on PATH.");
  return chromium.launchPersistentContext("", {
    executablePath,
    viewport,
    args: [
      "--disable-background-networking",
      // Without a graphics card, Chromium would emulate one.
      "--disable-gpu",
      "--disable-software-rasterizer",
      // The editor's every message would cross two more processes.
      "--enable-features=NetworkServiceInProcess2",
      "--in-process-gpu",
      "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    ],
  });
}

/** Autosave would hide an edit that was left unsaved. */
export const EDITOR_SETTINGS = {
  "files.autoSave": "off",
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "workbench.reduceMotion": "on",
  "editor.cursorBlinking": "solid",
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "extensions.ignoreRecommendations": true,
  "typescript.disableAutomaticTypeAcquisition": true,
  "json.schemaDownload.enable": false,
};
