import { defineConfig } from "vitest/config";

// Test files share a process, which loads the source once. So one that replaces a module goes in test/mocked.
const SHARED = { isolate: false, setupFiles: "test/rig/restore.ts" };
const QUICK = { include: ["test/**/*.test.ts"], exclude: ["test/{full,real,mocked}/**"], ...SHARED };

// The timeouts only end a test that hangs. No test measures speed.
export default defineConfig({
  test: {
    globalSetup: "test/rig/build.ts",
    maxWorkers: 5,
    projects: [
      { test: { name: "quick", ...QUICK, testTimeout: 90_000 } },
      { test: { name: "mocked", include: ["test/mocked/*.test.ts"], testTimeout: 90_000 } },
      {
        test: {
          name: "full",
          ...SHARED,
          include: ["test/full/**/*.test.ts"],
          testTimeout: 600_000,
          hookTimeout: 900_000,
        },
      },
      { test: { name: "real", include: ["test/real/*.test.ts"], testTimeout: 3_600_000, hookTimeout: 1_800_000 } },
      {
        test: {
          name: "formats",
          include: process.env.WRITE_FORMAT ? ["test/formats/write.ts"] : [],
          testTimeout: 600_000,
        },
      },
      {
        test: {
          name: "postgres",
          ...QUICK,
          globalSetup: "test/rig/postgres-project.ts",
          testTimeout: 240_000,
          hookTimeout: 60_000,
        },
      },
    ],
  },
});
