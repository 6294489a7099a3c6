import { DeptError } from "../base/errors.ts";
import { type Provider, splitModel } from "../definitions/providers/providers.ts";
import type { ProjectDefinition } from "../definitions/schemas/project.ts";
import { mergeFields } from "./endpoint.ts";
import { FREE, type Price, type Rates } from "./prices.ts";

/** How a model's calls are reserved for and charged. */
export interface Pricing {
  price: Price;
  /** The price is only the most that a router may charge. */
  isCeiling?: boolean;
  /** When its provider reports a cost of 0, the call was free. Other gateways say that of a model they cannot price. */
  reportsFreeCalls?: boolean;
}

/** It admits all but the most expensive models, and leaves room for several calls under the default budget. */
const ROUTER_CEILING: Rates = { input: 10, output: 50 };
const ROUTER = /^(openrouter\/)?auto(?![a-z\d])/;
const FREE_AT_OPENROUTER = /:free$|^(openrouter\/)?free$/;
const OLLAMA_CLOUD_MODEL = /[:-]cloud$/i;

const isAt = ({ baseUrl }: Provider, domain: string): boolean =>
  `.${URL.parse(baseUrl)?.hostname}`.endsWith(`.${domain}`);

const isOpenRouter = (provider: Provider): boolean => provider.type === "openrouter" || isAt(provider, "openrouter.ai");

function isAlwaysFree(provider: Provider, id: string): boolean {
  if (isOpenRouter(provider)) return FREE_AT_OPENROUTER.test(id);
  return provider.type === "ollama" && !OLLAMA_CLOUD_MODEL.test(id) && !isAt(provider, "ollama.com");
}

/** A `max_price` in the provider's `extra_body` is what is sent, so it is also what is reserved. */
function findCeiling({ extraBody }: Provider, written = ROUTER_CEILING): Pricing {
  const { prompt, completion } = Object(Object(extraBody?.provider).max_price);
  const read = (given: unknown, rate: number): number => (Number(given ?? Number.NaN) >= 0 ? Number(given) : rate);
  const input = read(prompt, written.input);
  const output = read(completion, written.output);
  // The model that it picks may charge a quarter more for what it writes to its cache.
  const rates = { cache_write: input * 1.25, ...written, input, output };
  return { price: () => rates, isCeiling: true, reportsFreeCalls: true };
}

/** The author's price comes first. Then come models that are always free, and last the table's price, `listed`. */
export function findPricing(
  { prices, providers }: ProjectDefinition,
  name: string,
  provider: Provider | undefined,
  listed: Price | undefined,
): Pricing | undefined {
  const [providerName, id] = splitModel(name);
  const written = prices?.[name];
  const reportsFreeCalls = provider && isOpenRouter(provider);
  if (reportsFreeCalls && ROUTER.test(id)) return findCeiling(provider, written);
  const isFree = providers?.[providerName]?.free ?? (provider && isAlwaysFree(provider, id));
  const price = written ? () => written : isFree ? FREE : listed;
  return price && { price, reportsFreeCalls };
}

/** Tells OpenRouter to pick no model that costs more than what was reserved. */
export function sendCeiling(provider: Provider, { price, isCeiling }: Pricing): Provider {
  if (!isCeiling) return provider;
  const { input: prompt, output: completion } = price(0);
  const extraBody = mergeFields(provider.extraBody ?? {}, { provider: { max_price: { prompt, completion } } });
  return { ...provider, extraBody };
}

export class UnpricedModel extends DeptError {
  constructor(name: string, { providers = {} }: ProjectDefinition) {
    const [provider] = splitModel(name);
    const price = `Add its price to dept.yaml, in USD per million tokens: prices: {"${name}": {input: 1, output: 2}}`;
    const free = Object.hasOwn(providers, provider)
      ? `add to the provider ${provider}: free: true`
      : `add: providers: {${provider}: {free: true}}`;
    const cause = `The model ${name} has no known price, so no budget can limit it.`;
    super("usage", cause, `${price}\nOr, if it costs nothing, ${free}`);
  }
}
