import { defineConfig } from "vitest/config";

// The timeouts only end a test that hangs. No test measures speed.
export default defineConfig({
  test: {
    globalSetup: "test/rig/build.ts",
    maxWorkers: 3,
    projects: [
      { test: { name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/full/**"], testTimeout: 90_000 } },
      { test: { name: "full", include: ["test/full/**/*.test.ts"], testTimeout: 300_000, hookTimeout: 900_000 } },
    ],
  },
});
