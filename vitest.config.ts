import { defineConfig } from "vitest/config";

const QUICK = { include: ["test/**/*.test.ts"], exclude: ["test/{full,real}/**"] };

/**
 * These are about files, wire formats, the terminal or a process's heap, and not about what is stored. They pass on
 * PostgreSQL too, but running them twice takes CI past half an hour, so they run there only with PG_ALL set.
 */
const NOT_ABOUT_THE_STORE = [
  "test/{definitions,examples,manual,models,surface,testing}/**",
  "test/cli/{add,doctor,init,live,prompts}*.test.ts",
  "test/promises/floods.test.ts",
  "test/tools/{mcp,research}*.test.ts",
];

// The timeouts only end a test that hangs. No test measures speed.
export default defineConfig({
  test: {
    globalSetup: "test/rig/build.ts",
    maxWorkers: 4,
    projects: [
      { test: { name: "quick", ...QUICK, testTimeout: 90_000 } },
      { test: { name: "full", include: ["test/full/**/*.test.ts"], testTimeout: 300_000, hookTimeout: 900_000 } },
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
          include: QUICK.include,
          exclude: [...QUICK.exclude, ...(process.env.PG_ALL ? [] : NOT_ABOUT_THE_STORE)],
          globalSetup: "test/rig/postgres-project.ts",
          testTimeout: 240_000,
          hookTimeout: 60_000,
        },
      },
    ],
  },
});
