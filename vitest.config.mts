import { defineConfig } from "vitest/config";

const limits = { testTimeout: 300_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    // Most tests wait on a process of their own, so one core for Vitest itself would stand idle.
    maxWorkers: "100%",
    projects: [
      {
        test: {
          ...limits,
          name: "unit",
          // Node reads these at each start, which is a third of a short command's time.
          env: { NODE_EXTRA_CA_CERTS: "" },
          include: ["test/**/*.test.ts"],
          exclude: ["test/{ui,package,data,outside,clients,agents,llama}/**"],
        },
      },
      {
        resolve: {
          alias: [
            { find: /^ai$/, replacement: "ai7" },
            { find: /^@ai-sdk\/openai-compatible$/, replacement: "openai-compatible3" },
          ],
        },
        test: { ...limits, name: "ai7", include: ["test/live/aiSdk.test.ts"] },
      },
      { test: { ...limits, name: "package", include: ["test/package/*.test.ts"] } },
      { test: { ...limits, name: "outside", include: ["test/outside/*.test.ts"] } },
      { test: { ...limits, name: "clients", include: ["test/clients/*.test.ts"] } },
      { test: { ...limits, name: "agents", include: ["test/agents/*.test.ts"] } },
      {
        test: {
          ...limits,
          name: "ui",
          include: ["test/ui/*.test.ts"],
          globalSetup: "test/ui/editors.mjs",
          // Each worker has an editor and a browser, which keep a core busy.
          maxWorkers: 2,
          isolate: false,
          sequence: { groupOrder: 1 },
        },
      },
      { test: { ...limits, name: "llama", include: ["test/llama/*.test.ts"] } },
      { test: { ...limits, name: "data", include: ["test/data/*.test.ts"] } },
    ],
  },
});
