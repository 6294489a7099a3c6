import { getMessage, refuse } from "../base/errors.ts";
import { isRecord } from "../base/input-limits.ts";
import { parseJsonOr } from "../base/json-text.ts";
import { readText } from "../base/read-text.ts";
import type { Env } from "../definitions/providers/providers.ts";
import { createDispatcher } from "./http.ts";

const ANSWER_MS = 10_000;
const MAX_ANSWER_BYTES = 4 * 1024 * 1024;
const MAX_MODELS = 500;

/** The names that an OpenAI-compatible server lists. One that has no such list gives none. */
export async function listServedModels(baseUrl: string, key: string | undefined, env: Env): Promise<string[]> {
  const { origin, pathname, host } = new URL(`${baseUrl}/models`);
  const http = createDispatcher(env);
  const headers = { accept: "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  try {
    const { statusCode, body } = await http
      .request({ origin, path: pathname, method: "GET", headers, signal: AbortSignal.timeout(ANSWER_MS) })
      .catch((error) =>
        refuse(
          `Nothing answers at ${host} (${getMessage(error)}).`,
          "Check the address, and that its server is running.",
        ),
      );
    if (statusCode === 401 || statusCode === 403)
      refuse(key ? `${host} refused the key.` : `${host} wants a key.`, "Paste the one that it gave you.");
    const answer = parseJsonOr(await readText(body, host, MAX_ANSWER_BYTES).catch(() => ""), undefined);
    const listed: unknown[] = isRecord(answer) && Array.isArray(answer.data) ? answer.data : [];
    const ids = listed.flatMap((one) => (isRecord(one) && typeof one.id === "string" ? one.id : []));
    return [...new Set(ids.filter((id) => /^\S{1,200}$/.test(id)))].slice(0, MAX_MODELS);
  } finally {
    await http.destroy();
  }
}
