import type { z } from "zod";

/** A kit's part of the schemas. Every key must be optional. */
export interface KitKeys {
  /** The keys with which a manifest asks for the kit. */
  agentKeys?: z.ZodRawShape;
  /** Keys inside a manifest's `workspace`. */
  workspaceKeys?: z.ZodRawShape;
  /** Keys in dept.yaml. */
  projectKeys?: z.ZodRawShape;
}

type Intersection<Shapes> = (Shapes extends unknown ? (one: Shapes) => void : never) extends (
  all: infer All extends z.ZodRawShape,
) => void
  ? All
  : never;

type JoinedKeys<Kit, Part extends keyof KitKeys> = Intersection<
  Kit extends Record<Part, infer Keys> ? Keys : Record<never, never>
>;

/**
 * One part of every kit's keys, the last kit's first. A pinned definition has its keys in the schema's order, so a
 * change to the order of existing keys would change its hash.
 */
export function joinKeys<Kit extends KitKeys, Part extends keyof KitKeys>(
  kits: readonly Kit[],
  part: Part,
): JoinedKeys<Kit, Part> {
  return Object.assign({}, ...kits.map((kit) => kit[part]).reverse());
}
