import { afterAll, vi } from "vitest";

// Test files share a process, so none may leave its clock, variables or spies to the next.
afterAll(() => {
  vi.useRealTimers().unstubAllEnvs().restoreAllMocks();
});
