const RETRY_AFTER_MS = [300, 1200];
/** After this long, the same request is taken for a new wish. */
const DOUBT_MS = 600_000;

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
export const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

type Send<Answer> = (key: string) => Promise<Answer>;

/**
 * Gives a function that sends a request under an idempotency key. A request that is under way is joined. One whose answer
 * is lost keeps its key, both for the tries made here and for when the person asks again.
 */
export function createOnce(isLost: (error: unknown) => boolean) {
  const underWay = new Map<string, Promise<unknown>>();
  const inDoubt = new Map<string, { key: string; at: number }>();

  async function sendWithRetries<Answer>(send: Send<Answer>, key: string, delays: number[]): Promise<Answer> {
    return send(key).catch(async (error) => {
      if (!isLost(error) || delays.length === 0) throw error;
      await new Promise((resolve) => setTimeout(resolve, delays[0]));
      return sendWithRetries(send, key, delays.slice(1));
    });
  }

  async function settle<Answer>(request: string, send: Send<Answer>): Promise<Answer> {
    const earlier = inDoubt.get(request);
    const key = earlier && Date.now() - earlier.at < DOUBT_MS ? earlier.key : newKey();
    inDoubt.delete(request);
    try {
      const answer = await sendWithRetries(send, key, RETRY_AFTER_MS);
      // This may have undone one that is in doubt, whose old answer would then be untrue.
      if (key !== earlier?.key) inDoubt.clear();
      return answer;
    } catch (error) {
      if (isLost(error)) inDoubt.set(request, { key, at: Date.now() });
      throw error;
    }
  }

  return <Answer>(request: string, send: Send<Answer>): Promise<Answer> => {
    const answer = underWay.get(request) ?? settle(request, send).finally(() => underWay.delete(request));
    underWay.set(request, answer);
    return answer as Promise<Answer>;
  };
}
