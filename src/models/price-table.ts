import type { MatchLogic, ModelInfo } from "@pydantic/genai-prices";
import type { Provider } from "../definitions/providers/providers.ts";
import type { AiSdkModel } from "./ai-sdk.ts";
import type { Price } from "./prices.ts";

/** What the bundled table says of a model. */
export interface PriceListing {
  price?: Price;
  window?: number;
}

type Tiered = number | { base: number; tiers: { start: number; price: number }[] } | undefined;

function findRate(rate: Tiered, inputTokens: number): number | undefined {
  if (typeof rate !== "object") return rate;
  return Math.max(rate.base, ...rate.tiers.filter(({ start }) => inputTokens > start).map(({ price }) => price));
}

const thisHalfHour = (): number => Math.floor(Date.now() / 1_800_000);

/** The ending that makes a model's name that of one of its snapshots. */
const SNAPSHOT = /[-@](\d{8}|\d{4}-\d{2}-\d{2}|00\d|latest)$/;

function listNames(match: MatchLogic): string[] {
  if ("or" in match) return match.or.flatMap(listNames);
  if ("and" in match) return match.and.flatMap(listNames);
  return "regex" in match ? [] : Object.values(match);
}

/** The table also matches by prefix, which would give a new "-pro" model the price of its cheap namesake. */
function isListedAs({ id, match }: ModelInfo, names: string[]): boolean {
  const spellings = names.flatMap((name) => [name.toLowerCase(), name.toLowerCase().replace(SNAPSHOT, "")]);
  return [id, ...listNames(match)].some((listed) => spellings.includes(listed.toLowerCase()));
}

/** The table's names for the providers that Dept or the AI SDK calls otherwise. */
const TABLE_IDS = new Map(
  Object.entries({ bedrock: "aws", "amazon-bedrock": "aws", vertex: "google", xai: "x-ai", togetherai: "together" }),
);

/** Bedrock ends a name with a version, such as `-v1:0`, which the table leaves out in whole or in part. */
const spellAtBedrock = (id: string): string[] => [id, id.replace(/:\d+$/, ""), id.replace(/-v\d+(:\d+)?$/, "")];

async function findListing(seller: string, id: string): Promise<PriceListing> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const providerId = TABLE_IDS.get(seller) ?? seller;
  const find = () => calcPrice({ input_tokens: 1, output_tokens: 1 }, id, { providerId });
  const found = find();
  // The table matches providers loosely too.
  if (found?.provider.id !== providerId) return {};
  if (!isListedAs(found.model, providerId === "aws" ? spellAtBedrock(id) : [id])) return {};
  const window = found.model.context_window;
  let rates = found.model_price as Record<string, Tiered>;
  if (rates.input_mtok === undefined || rates.output_mtok === undefined) return { window };
  let readAt = thisHalfHour();
  const price: Price = (inputTokens) => {
    // The table knows of prices that change with the time of day, or on a later date.
    if (readAt !== thisHalfHour()) {
      readAt = thisHalfHour();
      rates = (find()?.model_price as typeof rates) ?? rates;
    }
    const input = findRate(rates.input_mtok, inputTokens) ?? 0;
    return {
      input,
      output: findRate(rates.output_mtok, inputTokens) ?? 0,
      cache_read: findRate(rates.cache_read_mtok, inputTokens),
      // Claude is always asked to cache and charges a quarter more for it, which some entries leave out.
      cache_write: findRate(rates.cache_write_mtok, inputTokens) ?? (id.includes("claude") ? input * 1.25 : undefined),
    };
  };
  return { price, window };
}

/** The table has only https addresses, so a local server never costs the time to load it. */
async function findSellerAt(address: string): Promise<string | undefined> {
  if (!address.startsWith("https:")) return undefined;
  return (await import("@pydantic/genai-prices")).findProvider({ providerApiUrl: `${address}/` })?.id;
}

/**
 * The seller is found by the address, or else by the provider's type. An `openai-compatible` server at an unknown
 * address has no listing, since any server may give its own model a listed name.
 */
export async function lookUpModel({ type, baseUrl, deployments }: Provider, name: string): Promise<PriceListing> {
  if (type === "ollama") return {};
  const seller = (await findSellerAt(baseUrl)) ?? type;
  return seller === "openai-compatible" ? {} : findListing(seller, deployments?.get(name) ?? name);
}

/** Such a model names its own provider, as in "groq.chat". */
export async function lookUpAiSdkModel({ provider, modelId }: Partial<AiSdkModel>): Promise<PriceListing> {
  if (typeof provider !== "string" || typeof modelId !== "string") return {};
  return findListing(provider.split(".")[0] as string, modelId);
}
