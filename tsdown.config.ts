import { defineConfig } from "tsdown";

export default defineConfig({
  entry: { index: "src/index.ts", cli: "src/cli/main.ts" },
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: { entry: "src/index.ts" },
  // No library is copied into the build, so that users can audit and upgrade each one.
  deps: { onlyBundle: [] },
  logLevel: "warn",
});
