import { defineConfig } from "vitest/config";

const project = (name: string, include: string[], exclude: string[] = []) => ({
  test: { name, include, exclude, testTimeout: 300_000, hookTimeout: 300_000 },
});

export default defineConfig({
  test: {
    projects: [
      project("unit", ["test/**/*.test.ts"], ["test/{editor,ui,package,data}/**"]),
      project("package", ["test/package/*.test.ts"]),
      project("ui", ["test/ui/*.test.ts"]),
      project("data", ["test/data/*.test.ts"]),
    ],
  },
});
