// Loaded into the server's process, to say how much memory that uses.
import { setTimeout as sleep } from "node:timers/promises";

const MB = 2 ** 20;

process.on("message", async () => {
  for (let round = 0; round < 3; round++) await sleep(300, globalThis.gc());
  const { rss, heapUsed, external } = process.memoryUsage();
  process.send({ rssMb: rss / MB, heldMb: (heapUsed + external) / MB, peakMb: process.resourceUsage().maxRSS / 1024 });
});
