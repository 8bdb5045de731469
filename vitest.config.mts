import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// Tests keep their state in scratch folders, so a worker need load the SDKs, or a browser, only once.
const shared = { testTimeout: 300_000, hookTimeout: 300_000, isolate: false };

export default defineConfig({
  test: {
    // Most tests wait on a process of their own or on a timer, so a worker does not fill a core.
    maxWorkers: availableParallelism() + 1,
    projects: [
      {
        test: {
          ...shared,
          name: "unit",
          // Node reads these at each start, which is a third of a short command's time.
          env: { NODE_EXTRA_CA_CERTS: "" },
          include: ["test/**/*.test.ts"],
          exclude: ["test/{editor,ui,package,data,outside,clients,agents,llama}/**"],
        },
      },
      {
        resolve: {
          alias: [
            { find: /^ai$/, replacement: "ai7" },
            { find: /^@ai-sdk\/openai-compatible$/, replacement: "openai-compatible3" },
          ],
        },
        test: { ...shared, name: "ai7", include: ["test/live/aiSdk.test.ts"] },
      },
      { test: { ...shared, name: "editor", include: ["test/editor/*.test.ts"] } },
      { test: { ...shared, name: "package", include: ["test/package/*.test.ts"] } },
      { test: { ...shared, name: "outside", include: ["test/outside/*.test.ts"] } },
      { test: { ...shared, name: "clients", include: ["test/clients/*.test.ts"] } },
      { test: { ...shared, name: "agents", include: ["test/agents/*.test.ts"] } },
      {
        test: {
          ...shared,
          name: "ui",
          include: ["test/ui/*.test.ts"],
          globalSetup: "test/ui/editors.mjs",
          // Each worker has an editor and a browser, which keep a core busy.
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
      { test: { ...shared, name: "llama", include: ["test/llama/*.test.ts"] } },
      { test: { ...shared, name: "data", include: ["test/data/*.test.ts"] } },
    ],
  },
});
