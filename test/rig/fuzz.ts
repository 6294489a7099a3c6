import fc from "fast-check";

/** The same few rounds every time, unless SEED and RUNS ask for others. */
export const rounds = (usual) => ({ seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? usual) });

/** Text made of these pieces. */
export const textOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces) });
