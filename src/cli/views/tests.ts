import { structuredPatch } from "diff";
import { sum } from "../../base/lists.ts";
import { plural } from "../../base/text.ts";
import type { Miss } from "../../quality/testing/expectations.ts";
import type { TestResult } from "../../quality/testing/run-test.ts";
import { exactJson, oneLine, sanitize } from "../output.ts";

const MAX_DIFF_LINES = 60;
const MAX_VALUE_LENGTH = 2000;
const MAX_DIFF_MS = 2000;

const shown = (value: unknown): string =>
  oneLine(typeof value === "string" ? value : exactJson(value), MAX_VALUE_LENGTH);

function formatDiff(expected: string, actual: string): string[] | undefined {
  const patch = structuredPatch("", "", `${expected}\n`, `${actual}\n`, "", "", { context: 2, timeout: MAX_DIFF_MS });
  const lines = patch?.hunks.flatMap((hunk, index) => [...(index > 0 ? ["..."] : []), ...hunk.lines]);
  if (!lines) return undefined;
  const rest = lines.length - MAX_DIFF_LINES;
  const more = rest > 0 ? [`and ${plural(rest, "more line")}`] : [];
  return ["- expected, + actual", ...lines.slice(0, MAX_DIFF_LINES), ...more];
}

function describeMiss({ check, expected, actual }: Miss): string[] {
  const areTexts = typeof expected === "string" && typeof actual === "string";
  const isCompared = check.startsWith("request") || (check === "output" && `${expected}${actual}`.includes("\n"));
  const lines = (areTexts && isCompared && formatDiff(expected, actual)) || [
    `expected: ${shown(expected)}`,
    `actual:   ${shown(actual)}`,
  ];
  return [check, ...lines.map((line) => `  ${line}`)];
}

function listCauses({ failures, refusals }: TestResult): string[] {
  return [...failures.flatMap(describeMiss), ...refusals.map((refusal) => `refused: ${shown(refusal)}`)];
}

export function describeTest(result: TestResult): string {
  const { passed, name, file, line } = result;
  const title = passed ? `✓ ${oneLine(name)}` : `✗ ${oneLine(name)} (${file}:${line})`;
  return [title, ...listCauses(result).map((cause) => `    ${cause}`)].map((row) => `  ${row}`).join("\n");
}

/** XML 1.0 cannot hold every character, even as a reference. */
const xml = (text: string): string =>
  sanitize(text)
    .toWellFormed()
    .replace(/[\ufffe\uffff]/g, "")
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function formatJunit(results: TestResult[]): string {
  const counts = (some: TestResult[]): string => {
    const seconds = sum(some, ({ duration_ms }) => duration_ms) / 1000;
    return `tests="${some.length}" failures="${some.filter(({ passed }) => !passed).length}" time="${seconds}"`;
  };
  const testcase = (result: TestResult): string => {
    const { name, file, line, duration_ms, failures, passed } = result;
    const message = xml(failures.map(({ check }) => check).join(", "));
    const failure = passed ? "" : `<failure message="${message}">${xml(listCauses(result).join("\n"))}</failure>`;
    const place = `classname="${xml(file)}" file="${xml(file)}" line="${line}"`;
    return `    <testcase name="${xml(name)}" ${place} time="${duration_ms / 1000}">${failure}</testcase>`;
  };
  const suites = [...new Set(results.map(({ file }) => file))].flatMap((file) => {
    const own = results.filter((result) => result.file === file);
    return [`  <testsuite name="${xml(file)}" ${counts(own)}>`, ...own.map(testcase), "  </testsuite>"];
  });
  const declaration = '<?xml version="1.0" encoding="UTF-8"?>';
  return [declaration, `<testsuites ${counts(results)}>`, ...suites, "</testsuites>\n"].join("\n");
}
