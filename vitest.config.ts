import { defineConfig } from "vitest/config";

// Test files share a process, which loads the source once. So one that replaces a module goes in test/mocked.
const SHARED = { isolate: false, setupFiles: "test/rig/restore.ts", expect: { poll: { timeout: 20_000 } } };
const QUICK = { include: ["test/**/*.test.ts"], exclude: ["test/{full,real,mocked}/**"], ...SHARED };

// These are not run again on PostgreSQL. A test of what is stored, or of how a run is driven, belongs in another file.
const NEVER_ON_POSTGRES = [
  "test/{cases,layers,memory/pages,server/renaming,triggers/words}.test.ts",
  "test/{definitions,editing,manual,soak}/**",
  "test/cli/{init,add-updates}.test.ts",
  "test/examples/{checks,embedded,monday-report,support,support-desk,teams}.test.ts",
  "test/{engine/report,testing/templates,tools/programs,tools/research-example,tools/streamed-rails}.test.ts",
];
// CI has no time to run these on PostgreSQL too. DEPT_TEST_ALL=1 does.
const STORE_ONLY_IN_PASSING = [
  "test/{surface,models/clouds,testing}/**",
  "test/{a2a/client,teams/workflows}/**",
  "test/cli/{add,add-formats,add-mcp,add-openapi,bad-input,commands,doctor,first-steps,live,modes,prompts,run}.test.ts",
  "test/engine/{diagnosis,library,telemetry}.test.ts",
  "test/models/{chat-completions,choice,cleaning,errors,files,formats,local-servers,options,output-cap}.test.ts",
  "test/models/{compaction,quirks,reasoning,replies,retries,settings,supplied,trimming}.test.ts",
  "test/notify/{email,content}.test.ts",
  "test/people/{files,terminal}.test.ts",
  "test/promises/{cut-journal,floods,limits,matrix,results}.test.ts",
  "test/promises/default-{conversations,gates,numbers,outside-text,reload,results}.test.ts",
  "test/server/{chat,first-steps,mcp,mcp-stdio,routes,saving}.test.ts",
  "test/slack/{cards,messages}.test.ts",
  "test/teams/{attached-documents,attachments,coding,coding-approvals,peers,subagents,today}.test.ts",
  "test/tools/{arguments,bodies,credentials,paging,requests,responses,service-answers,workspace}.test.ts",
  "test/tools/{mcp-access,mcp-faults,mcp-reference,mcp-servers,research-knowledge,research-web}.test.ts",
  "test/tools/{confirm,gates,host-functions,lost-answers,mcp-gates,rails}.test.ts",
  "test/triggers/{files,signatures}.test.ts",
  "test/{evaluation/command,examples/modes,library/handler,memory/trials}.test.ts",
];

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
          exclude: [
            ...QUICK.exclude,
            ...NEVER_ON_POSTGRES,
            ...(process.env.DEPT_TEST_ALL ? [] : STORE_ONLY_IN_PASSING),
          ],
          globalSetup: "test/rig/postgres-project.ts",
          testTimeout: 240_000,
          hookTimeout: 60_000,
        },
      },
    ],
  },
});
