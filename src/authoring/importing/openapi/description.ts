import { DeptError, refuse } from "../../../base/errors.ts";
import { sha256 } from "../../../base/hash.ts";
import { isRecord } from "../../../base/input-limits.ts";
import { BUILT_IN_TOOLS } from "../../../definitions/tool-traits.ts";
import { asNode, claimName, listStrings, type Node, toPlainText, Unusable } from "./node.ts";
import { isUrl, type ReadText, References } from "./references.ts";

const MAX_OPERATIONS = 10_000;
const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

export interface Operation {
  /** Its operationId, or else its tool's name. No two are the same. */
  id: string;
  /** Its tool's. It does not depend on which operations are chosen. */
  name: string;
  method: string;
  path: string;
  summary: string;
  /** With none of its own, it has the first word of its path. */
  tags: string[];
  node: Node;
  pathItem: Node;
}

/** An OpenAPI description of version 2, 3.0 or 3.1. */
export interface Description {
  title: string;
  root: Node;
  isVersion2: boolean;
  references: References;
  operations: Operation[];
  /** Its file's path within the source, or else empty. */
  path: string;
  /** Where it was fetched from. */
  url?: string;
  /** Of all its documents. */
  hash: string;
  leftOut: string[];
}

export const isDescription = (document: unknown): document is Node =>
  isRecord(document) && [document.openapi, document.swagger].some((one) => ["string", "number"].includes(typeof one));

const findPathWord = (path: string): string =>
  path.split("/").find((step) => /^[a-z][\w.-]*$/i.test(step) && !/^(api|rest|v\d[\w.]*)$/i.test(step)) ?? "other";

function listOperations(root: Node, references: References, leftOut: string[]): Operation[] {
  const operations: Operation[] = [];
  const names = new Set(BUILT_IN_TOOLS);
  const ids = new Set<string>();
  for (const [path, written] of Object.entries(asNode(root.paths))) {
    try {
      const pathItem = path.startsWith("x-") ? {} : references.resolve(written);
      for (const method of Object.keys(pathItem).filter((key) => METHODS.includes(key))) {
        const node = references.resolve(pathItem[method]);
        const given = toPlainText(node.operationId, 200);
        const name = claimName(/[a-z]/i.test(given.normalize("NFKD")) ? given : `${method} ${path}`, names);
        const id = [given, name].find((one) => one && !ids.has(one)) ?? `${name}_${operations.length}`;
        ids.add(id);
        const own = listStrings(node.tags).flatMap((tag) => toPlainText(tag, 100) || []);
        const tags = own.length > 0 ? [...new Set(own)] : [findPathWord(path)];
        const summary = toPlainText(node.summary, 120) || toPlainText(node.description, 120);
        operations.push({ id, name, method: method.toUpperCase(), path, summary, tags, node, pathItem });
      }
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      leftOut.push(`${toPlainText(path, 200)}: ${error.message}`);
    }
    if (operations.length > MAX_OPERATIONS) {
      const cause = `The description has more than ${MAX_OPERATIONS.toLocaleString("en")} operations.`;
      throw new DeptError("too_large", cause, "Add a part of it.");
    }
  }
  return operations;
}

/** `address` is the description's URL, or its path within the source. */
export async function readDescription(root: Node, text: string, address: string, read: ReadText): Promise<Description> {
  const version = toPlainText(String(root.openapi ?? root.swagger), 20);
  if (!/^[23](\.|$)/.test(version)) refuse(`Dept does not take OpenAPI ${version}.`, "Convert it to 2, 3.0 or 3.1.");
  const references = await References.load(root, address, read);
  const leftOut: string[] = [];
  const operations = listOperations(root, references, leftOut);
  if (operations.length === 0) refuse("The description has no operation.", leftOut[0] ?? "Check its `paths`.");
  if (Object.keys(asNode(root.webhooks ?? root["x-webhooks"])).length > 0) {
    leftOut.push("Its webhooks: the service sends them, so they are not tools.");
  }
  return {
    title: toPlainText(asNode(root.info).title, 100),
    root,
    isVersion2: version.startsWith("2"),
    references,
    operations,
    ...(isUrl(address) ? { path: "", url: address } : { path: address }),
    hash: sha256([text, ...references.texts].map(sha256).join()),
    leftOut,
  };
}
