import { request } from "undici";

const SECS_FOR_A_KILL = 5;
/** Longer than a second, so that some occurrences come while no server runs. */
const BOTH_DOWN_MS = 1500;
const BOTH_SHARE = 0.2;
/** Longer than any server is down. */
const PATIENCE_MS = 60_000;

/** Two servers behind what a load balancer would be. With `isFar`, the second passes for another machine's. */
export async function startServers({ fleet, isFar, chance, count, sleep }) {
  const places = [];

  /** One that finds the store locked is started again, as a supervisor would. */
  async function start(place) {
    for (;;) {
      const name = `server-${fleet.members.size}`;
      try {
        const greeting = await fleet.startServer(name, [], isFar && place === 1);
        places[place] = { ...greeting, member: fleet.members.get(name) };
        return;
      } catch (error) {
        if (!/The store .* cannot be used/.test(error.message)) throw error;
        await sleep(500);
      }
    }
  }

  /** Tries one server and then the other, until one answers with less than 500. `build` gets the admin's token. */
  async function send(place, path, build, onRetry) {
    const began = performance.now();
    for (let turn = place; ; turn++) {
      const { url, admin_token } = places[turn % 2];
      const answer = await request(url + path, await build(admin_token))
        .then(async ({ statusCode, body }) => ({ status: statusCode, body: await body.json() }))
        .catch((error) => ({ status: 503, body: { detail: error.message } }));
      if (answer.status < 500) return answer;
      if (performance.now() - began > PATIENCE_MS) throw new Error(`${path} kept failing: ${answer.body.detail}`);
      onRetry?.();
      await sleep(200);
    }
  }

  /** A 409 is a decision that was sent again, and had been taken. */
  async function api(method, path, given) {
    const answer = await send(0, `/api/v1${path}`, (token) => ({
      method,
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: given && JSON.stringify(given),
    }));
    if (answer.status < 300 || answer.status === 409) return answer.body;
    throw new Error(`${method} ${path} was answered ${answer.status}: ${answer.body.detail}`);
  }

  /** The first strike kills both servers, and so do some of the others. */
  async function killAtRandom(from, secs) {
    const strikes = Math.max(2, Math.round(secs / SECS_FOR_A_KILL));
    for (let index = 0; index < strikes; index++) {
      const at = from + ((index + 0.2 + 0.6 * chance("moment", index)) / strikes) * secs * 1000;
      await sleep(Math.max(0, at - Date.now()));
      const isBoth = index === 0 || chance("both", index) < BOTH_SHARE;
      const victims = isBoth ? [0, 1] : [Math.floor(chance("victim", index) * 2)];
      for (const place of victims) {
        fleet.signal(places[place].member, "SIGKILL");
        count("kills");
      }
      if (isBoth) count("both_down");
      await sleep(isBoth ? BOTH_DOWN_MS : 0);
      await Promise.all(victims.map(start));
    }
  }

  // The first makes the store and the admin's token.
  await start(0);
  await start(1);
  return { send, api, killAtRandom };
}
