import { createHash } from "node:crypto";

/** Gives a number in [0, 1) for a name. Going by names, and not by a sequence, no choice depends on who asks first. */
export function chanceFrom(seed) {
  return (...name) =>
    createHash("sha256")
      .update(`${seed} ${name.join(" ")}`)
      .digest()
      .readUInt32BE() /
    2 ** 32;
}

export function shuffled(items, chance, name) {
  const ranked = items.map((item, index) => ({ item, rank: chance(name, index) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
}
