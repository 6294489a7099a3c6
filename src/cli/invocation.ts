import type { Command } from "commander";
import type { Folder } from "../service/folder.ts";
import { createOperator } from "../service/principal.ts";
import type { OperatorClient, Service } from "../service/service.ts";
import { warn } from "./output.ts";

export interface Globals {
  dir: string;
  json?: boolean;
}

/** A command's hold on the open project. */
export interface Invocation extends Globals {
  service: Service;
  /** Its groups, such as `runs`, are the files of service/operations. */
  operator: OperatorClient;
}

const OUTAGE_SECS = 60;

export function getGlobals(command: Command): Globals {
  return command.optsWithGlobals<Globals>();
}

// The service is imported only when a command needs it, so that --help and --version start at once.

export async function withService(command: Command, work: (invocation: Invocation) => Promise<void>): Promise<void> {
  const { dir, json } = getGlobals(command);
  const { openService } = await import("../service/service.ts");
  const service = await openService({ dir }, (text) => warn([text]));
  service.waitOutOutages(OUTAGE_SECS * 1000, (cause) => {
    if (cause) warn([`${cause.message}\nWaiting up to ${OUTAGE_SECS} s for it.`]);
  });
  await work({ dir, json, service, operator: service.as(createOperator("cli")) }).finally(() => service.close());
}

/** Reads the files, and makes no store. */
export async function withFolder<T>(command: Command, work: (folder: Folder) => Promise<T>): Promise<T> {
  const { openFolder } = await import("../service/folder.ts");
  const folder = await openFolder(getGlobals(command).dir, (text) => warn([text]));
  return work(folder).finally(() => folder.close());
}

/** For a listing with nothing in it, which in the wrong folder would mislead. */
export async function warnIfNoProject({ catalog }: OperatorClient): Promise<void> {
  if ((await catalog.listCallable()).length > 0) return;
  warn(["This folder lists no agent or department.\nGo to the project's folder, or point to it with -C <dir>."]);
}
