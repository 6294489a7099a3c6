import { relative, resolve } from "node:path";
import type { ContentBlock, Diff, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import { structuredPatch } from "diff";
import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { findExcess } from "../../base/input-limits.ts";
import { truncate } from "../../base/text.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { Secrets } from "../../net/secrets.ts";
import { refuseByRule } from "../../policy/gates/intent.ts";
import type { Task } from "../../policy/task.ts";
import { confined, resolveInside } from "../../policy/workspace/confine.ts";
import { openWorkspace } from "../../policy/workspace/place.ts";
import type { Asking } from "./link.ts";

// What a coding agent reports of a call, as Dept records, shows and judges it.

const MAX_SHOWN_KIB = 256;
const MAX_RESULT_LENGTH = 4000;
const MAX_TITLE_LENGTH = 200;
/** Past this many changed lines a diff takes long to find, so the whole of both texts is shown. */
const MAX_EDITS = 1000;
const READING: ToolKind[] = ["read", "search", "think", "fetch"];

export function shorten(secrets: Secrets, text: string, length: number): string {
  return text.length <= length ? secrets.mask(text) : `${secrets.maskSoFar(truncate(text, length)).safe} [cut]`;
}

/** An update names only what has changed. */
export function mergeUpdate(before: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate {
  const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
  return { ...before, ...Object.fromEntries(changes), toolCallId: update.toolCallId };
}

const listDiffs = ({ content }: ToolCallUpdate): Diff[] => content?.filter((item) => item.type === "diff") ?? [];

/** A link is only named. An image, audio or a binary file has no words. */
export function renderBlock(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[${block.name}](${block.uri})`;
  return block.type === "resource" && "text" in block.resource ? block.resource.text : "";
}

function renderContent({ content }: ToolCallUpdate): string {
  const texts = content?.map((item) => (item.type === "content" ? renderBlock(item.content) : ""));
  return texts?.filter(Boolean).join("\n") ?? "";
}

function listPaths(report: ToolCallUpdate): string[] {
  return [...new Set([...listDiffs(report), ...(report.locations ?? [])].map(({ path }) => path))];
}

export const getToolKind = ({ kind }: ToolCallUpdate): ToolKind => kind ?? "other";

export function onlyReads(report: ToolCallUpdate): boolean {
  return READING.includes(getToolKind(report)) && listDiffs(report).length === 0;
}

/** Masked first, since a secret of several lines would not be found once each has its sign. */
function renderDiff(secrets: Secrets, { oldText, newText }: Diff, path: string): string[] {
  const before = secrets.mask(oldText ?? "");
  const after = secrets.mask(newText);
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_EDITS });
  const signed = (sign: string, text: string): string[] => (text ? text.split("\n").map((line) => sign + line) : []);
  const body = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]) ?? [...signed("-", before), ...signed("+", after)];
  return [`--- ${typeof oldText === "string" ? path : "/dev/null"}`, `+++ ${path}`, ...body];
}

/** All that it says it will do. Nothing when that is too large to show. */
function describeRequest(task: Task, report: ToolCallUpdate): Record<string, unknown> | undefined {
  if (findExcess(report.rawInput)) return undefined;
  const root = openWorkspace(task).files;
  const named = (path: string): string => (resolve(path).startsWith(root) ? relative(root, path) || "." : path);
  const diff = listDiffs(report).flatMap((one) => renderDiff(task.run.secrets, one, named(one.path)));
  const paths = listPaths(report).map(named);
  const isOver = report.status === "completed" || report.status === "failed";
  const shown = {
    title: report.title ?? undefined,
    input: report.rawInput,
    details: (!isOver && renderContent(report)) || undefined,
    paths: paths.length > 0 ? paths : undefined,
    diff: diff.length > 0 ? diff : undefined,
  };
  const json = JSON.stringify(shown);
  return Buffer.byteLength(json) > MAX_SHOWN_KIB * 1024 ? undefined : JSON.parse(json);
}

export function toArguments(task: Task, report: ToolCallUpdate): Record<string, unknown> {
  const shown = describeRequest(task, report);
  return shown ?? { title: shorten(task.run.secrets, report.title ?? "", MAX_TITLE_LENGTH), cut: true };
}

export function toToolResult({ run }: Task, report: ToolCallUpdate): ToolResult {
  const { status, rawOutput } = report;
  const raw = typeof rawOutput === "string" ? rawOutput : !findExcess(rawOutput) && JSON.stringify(rawOutput);
  const text = shorten(run.secrets, renderContent(report) || raw || `${status}`, MAX_RESULT_LENGTH);
  return { ok: status === "completed", text };
}

/** Two requests are the same when all but their ids is, down to each byte of a file before and after. */
export function identifyRequest(report: ToolCallUpdate): string {
  const diffs = listDiffs(report).map(({ path, oldText, newText }) => [path, oldText, newText]);
  const request = [getToolKind(report), report.title, report.rawInput, renderContent(report), listPaths(report), diffs];
  return sha256(JSON.stringify(request));
}

function findPathError(task: Task, report: ToolCallUpdate): string | undefined {
  const check = onlyReads(report) ? resolveInside : confined;
  try {
    for (const path of listPaths(report)) check(openWorkspace(task).files, path);
    return undefined;
  } catch (error) {
    if (error instanceof DeptError) return error.summary;
    throw error;
  }
}

/** Nobody is asked to approve what a rule would refuse, or what cannot be shown whole. */
export function findRefusal(task: Task, report: ToolCallUpdate, { options }: Asking): ToolResult | undefined {
  const { agent, file } = task.member;
  if (agent.workspace?.access !== "write" && !onlyReads(report)) {
    return refuseByRule(`workspace.access in ${file}`, "the workspace is read-only.");
  }
  const fault = findPathError(task, report);
  if (fault) return refuseByRule(`workspace in ${file}`, fault);
  const rule = `coding_agent in ${file}`;
  if (!options.some(({ kind }) => kind === "allow_once")) return refuseByRule(rule, "it cannot be allowed just once.");
  if (!describeRequest(task, report)) return refuseByRule(rule, `it is too large to show (over ${MAX_SHOWN_KIB} KiB).`);
  return undefined;
}
