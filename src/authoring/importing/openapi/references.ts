import { posix } from "node:path";
import { unescape as decode } from "node:querystring";
import { DeptError } from "../../../base/errors.ts";
import { formatSize, isRecord, MAX_DOCUMENT_BYTES } from "../../../base/input-limits.ts";
import { parseDocument } from "../documents.ts";
import { asNode, type Node, toPlainText, Unusable } from "./node.ts";

const MAX_FILES = 5000;
const MAX_URLS = 100;
const MAX_HOPS = 32;
const MAX_OPERATION_STEPS = 500_000;
const MAX_STEPS = 20_000_000;
const NAMED = ["properties", "schemas", "definitions", "$defs", "parameters", "requestBodies", "responses"];

/** Gives the text at a URL, or at a path within the source. It throws a DeptError for one that may not be read. */
export type ReadText = (address: string) => Promise<string>;

export const isUrl = (address: string): boolean => /^[a-z][\w+.-]*:/i.test(address);

/** From a URL it always gives a URL, so nothing that was fetched can name a file. */
function resolveAddress(written: string, base: string): string {
  if (written === "") return base;
  if (isUrl(base)) return URL.parse(written, base)?.href ?? `invalid:${written}`;
  return isUrl(written) || written.startsWith("/") ? written : posix.join(posix.dirname(base), decode(written));
}

function splitReference(reference: string): [address: string, pointer: string] {
  const at = reference.indexOf("#");
  return at < 0 ? [reference, ""] : [reference.slice(0, at), reference.slice(at + 1)];
}

/** A description's documents, and what each `$ref` in them points to. */
export class References {
  readonly #documents = new Map<string, unknown>();
  readonly #faults = new Map<string, string>();
  /** The address of the document that each `$ref` leads into. */
  readonly #targets = new Map<Node, string>();
  /** Of every document, in the order read. */
  readonly texts: string[] = [];
  #steps = 0;
  #operationStart = 0;

  /** Reads all that the root refers to. A document that cannot be read costs only the operations that need it. */
  static async load(root: Node, address: string, read: ReadText): Promise<References> {
    const references = new References();
    const addresses = new Set([address]);
    const used = { files: 0, urls: 0, bytes: 0 };
    const readWithinLimits = async (next: string): Promise<unknown> => {
      if ((isUrl(next) ? ++used.urls > MAX_URLS : ++used.files > MAX_FILES) || used.bytes > MAX_DOCUMENT_BYTES) {
        const limits = `${MAX_FILES} files, ${MAX_URLS} URLs or ${formatSize(MAX_DOCUMENT_BYTES)}`;
        throw new DeptError("too_large", `The description refers to more than ${limits}.`);
      }
      const text = await read(next);
      used.bytes += text.length;
      references.texts.push(text);
      return parseDocument(text, "It");
    };
    for (const next of addresses) {
      try {
        const document = next === address ? root : await readWithinLimits(next);
        for (const target of references.#add(next, document)) addresses.add(target);
      } catch (error) {
        if (!(error instanceof DeptError)) throw error;
        references.#faults.set(next, error.summary);
      }
    }
    return references;
  }

  /** YAML's aliases can make a document a cycle, so each object is visited once. */
  #add(address: string, document: unknown): Set<string> {
    this.#documents.set(address, document);
    const targets = new Set<string>();
    const objects = new Set([document]);
    const byName = new Set<unknown>();
    for (const object of objects) {
      if (isRecord(object) && typeof object.$ref === "string") {
        const target = resolveAddress(splitReference(object.$ref)[0], address);
        this.#targets.set(object, target);
        targets.add(target);
      }
      for (const [key, inner] of Object.entries(object ?? {})) {
        // A `$ref` in an example is never needed, unless "example" is the name of a field or a schema.
        if (typeof inner !== "object" || !inner || (/^examples?$/.test(key) && !byName.has(object))) continue;
        if (NAMED.includes(key)) byName.add(inner);
        objects.add(inner);
      }
    }
    return targets;
  }

  beginOperation(): void {
    this.#operationStart = this.#steps;
  }

  /** Through references, a few lines can stand for more schemas than could ever be read, so the work is counted. */
  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS) {
      throw new DeptError("too_large", "The chosen operations' schemas are too large to read.", "Choose fewer.");
    }
    if (this.#steps - this.#operationStart > MAX_OPERATION_STEPS)
      throw new Unusable("its schemas are too large to read.");
  }

  /** What a node's own `$ref` points to, if it has one. */
  follow(node: Node): Node | undefined {
    const address = this.#targets.get(node);
    if (address === undefined) return undefined;
    const [, pointer] = splitReference(String(node.$ref));
    let found = pointer === "" || pointer.startsWith("/") ? this.#documents.get(address) : undefined;
    for (const step of pointer.split("/").slice(1)) {
      const key = decode(step).replaceAll("~1", "/").replaceAll("~0", "~");
      found = Object.hasOwn(Object(found), key) ? Object(found)[key] : undefined;
    }
    if (found !== undefined) return asNode(found);
    const fault = this.#faults.get(address);
    const why = fault ? `was not read. ${toPlainText(fault, 400)}` : "leads nowhere.";
    throw new Unusable(`the $ref ${toPlainText(node.$ref, 200)} ${why}`);
  }

  /** The end of a chain of references, under the keys that stand beside them. */
  resolve(value: unknown): Node {
    let node = asNode(value);
    let beside: Node = {};
    for (let hops = 0; hops < MAX_HOPS; hops++) {
      const target = this.follow(node);
      if (!target) return hops === 0 ? node : { ...node, ...beside };
      beside = { ...node, ...beside };
      node = target;
    }
    throw new Unusable("a $ref leads back to itself.");
  }
}
