import { Pool } from "undici";

/** Longer than any outage that is made on purpose. */
const PATIENCE_MS = 60_000;

/** The server's API. While its store is out of reach a request is sent again, so each must be safe to repeat. */
export function clientOf({ url, admin_token }, sleep) {
  const pool = new Pool(url, { connections: 64 });
  const ask = async (method, path, body, more) => {
    const headers = { authorization: `Bearer ${admin_token}`, "content-type": "application/json", ...more };
    const request = { method, path: `/api/v1${path}`, headers, body: body && JSON.stringify(body) };
    for (const began = performance.now(); ; await sleep(200)) {
      const answer = await pool
        .request(request)
        .then(async ({ statusCode, body }) => ({ status: statusCode, body: await body.json() }))
        .catch((error) => ({ status: 503, body: { detail: error.message } }));
      if (answer.status < 300) return answer.body;
      if (answer.status >= 500 && performance.now() - began < PATIENCE_MS) continue;
      const { status } = answer;
      throw Object.assign(new Error(`${method} ${path} was answered ${status}: ${answer.body.detail}`), { status });
    }
  };
  return {
    get: (path) => ask("GET", path),
    post: (path, body, headers) => ask("POST", path, body, headers),
    async allRuns() {
      const all = [];
      for (let before = ""; before !== null; ) {
        const { runs, next } = await ask("GET", `/runs?limit=200${before && `&before=${before}`}`);
        all.push(...runs);
        before = next;
      }
      return all;
    },
    close: () => pool.destroy(),
  };
}
