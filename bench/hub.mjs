import { HUB, REQUEST } from "./hub-team.mjs";
import { complete, measure } from "./measure.mjs";

const [port, runs, atOnce, mode] = process.argv.slice(2);

let left = Number(runs);
async function runInTurn(dept) {
  while (left-- > 0) {
    const run = await dept.run("hub", REQUEST);
    const read = async () => {
      for await (const _event of run.events());
    };
    await Promise.all([complete(run), mode === "watched" && read()]);
  }
}

const work = (dept) => Promise.all(Array.from({ length: Number(atOnce) }, () => runInTurn(dept)));
console.log(JSON.stringify(await measure(port, HUB, work)));
