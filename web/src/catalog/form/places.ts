import { CODING_KEYS, REMOTE_KEYS } from "../../../../src/definitions/schemas/places.ts";
import type { WrittenAgent } from "../../../../src/kits/index.ts";

/** Where an agent can run, each with the keys that say so. */
export const PLACES = {
  here: { label: "Here", marks: {} },
  elsewhere: { label: "Elsewhere, over A2A", marks: { remote: { card_url: "" } } },
  program: { label: "As a coding agent", marks: { coding_agent: "" } },
};

export type Place = keyof typeof PLACES;

export const isMark = (key: string): boolean => Object.values(PLACES).some(({ marks }) => key in marks);

export function findPlace({ remote, coding_agent }: WrittenAgent): Place {
  if (remote) return "elsewhere";
  return coding_agent === undefined ? "here" : "program";
}

export function allowsKey(place: Place, key: string): boolean {
  if (place === "here") return !isMark(key) && key !== "approval";
  return (place === "elsewhere" ? REMOTE_KEYS : CODING_KEYS).includes(key);
}
