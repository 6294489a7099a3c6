import { DeptError, refuse } from "../../base/errors.ts";
import {
  defaultModel,
  findProvider,
  getUsualModel,
  type Provider,
  providerNames,
  splitModel,
} from "../../definitions/providers/providers.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import type { Project } from "../../engine/project.ts";
import type { Worker } from "../../engine/worker.ts";
import { lookUpModel } from "../../models/price-table.ts";
import { findPricing } from "../../models/pricing.ts";
import { listServedModels } from "../../models/served-models.ts";
import { getDir } from "../drafts.ts";
import { forgetAgents } from "../importing/forget.ts";
import { readPastedKey } from "../keys/pasted.ts";
import { storeKey } from "../keys/storing.ts";
import { type Declared, declareServer, readServerAddress } from "./own-server.ts";
import { listTemplateSlugs, scaffold } from "./scaffold.ts";
import { changeSettings, mayChooseModel, requireOpenSettings } from "./settings.ts";
import type { Template } from "./templates.ts";

/** One of the project's providers, or else the address of an OpenAI-compatible server. */
export interface ProviderChoice {
  provider?: string;
  address?: string;
  key?: string;
}

export interface ModelChoice extends ProviderChoice {
  model: string;
  /** It is taken only for a model that has none. */
  price?: { input: number; output: number };
}

/** How far the project has come. It is all read from the files and the store, so the steps can be taken up anywhere. */
export async function readFirstSteps(project: Project) {
  const { env, files, agents, departments } = project.catalog;
  const settings = project.catalog.project.value;
  const providers = providerNames(settings).flatMap((name) => {
    const provider = findProvider(name, settings, env);
    if (!provider || provider.missingEnv) return [];
    const { keyEnv, baseUrl } = provider;
    const host = URL.parse(baseUrl)?.host ?? "";
    return { name, host, key: keyEnv, has_key: Boolean(keyEnv && env[keyEnv]?.trim()), model: getUsualModel(name) };
  });
  const [team = null] = [...departments.keys(), ...agents.keys(), ...files.keys()];
  const model = defaultModel(settings, env) ?? [...agents.values()].find(({ value }) => value.model)?.value.model;
  return { model: model ?? null, may_choose_model: await mayChooseModel(project), providers, team };
}

interface Chosen {
  provider: Provider;
  /** What dept.yaml needs for it. */
  added?: Record<string, Declared>;
  key?: string;
}

function resolveChoice(project: Project, { provider: name, address, key: pasted }: ProviderChoice): Chosen {
  const { env, project: settings } = project.catalog;
  const hasKey = Boolean(pasted?.trim());
  const [own, declared] =
    address === undefined ? [name ?? ""] : declareServer(project, readServerAddress(address), hasKey);
  const added = declared && { [own]: declared };
  const provider = findProvider(own, { ...settings.value, providers: { ...settings.value.providers, ...added } }, env);
  if (!provider) refuse("There is no such provider.", "Choose one of the list, or give a server's address.");
  if (hasKey && !provider.keyEnv) refuse(`${own} takes no key.`, "Leave it out.");
  const others = project.neededKeys.map((other) => other.name);
  return {
    provider,
    added,
    key: hasKey ? readPastedKey(pasted ?? "", { name: provider.keyEnv ?? "", others }) : undefined,
  };
}

/** Sends only the key that came with the question. A server that needs one which is already here is not asked. */
export async function listModelsAt({ project }: Worker, choice: ProviderChoice): Promise<string[]> {
  await requireOpenSettings(project);
  const { provider, key } = resolveChoice(project, choice);
  const isAsked = ["ollama", "openai-compatible"].includes(provider.type) && (key || !provider.keyEnv);
  return isAsked ? listServedModels(provider.baseUrl, key, project.catalog.env) : [];
}

/** Changes nothing while the model has no price and none is given. */
export async function chooseModel(worker: Worker, choice: ModelChoice, editors: string[]) {
  const { project } = worker;
  await requireOpenSettings(project);
  const { provider, added, key } = resolveChoice(project, choice);
  const { name, keyEnv } = provider;
  if (keyEnv && !key && !project.catalog.env[keyEnv]?.trim()) refuse(`${name} needs a key.`, "Paste one.");
  const typed = choice.model.trim();
  // A router's own models start with its name.
  const model =
    splitModel(typed)[0] === name && provider.type !== "openrouter" && typed.includes("/") ? typed : `${name}/${typed}`;
  if (!/^[^\s/]+\/\S+$/.test(model) || (key && typed.includes(key)))
    refuse("That is not the name of a model.", "Write it as its provider does, with no spaces.");
  const listed = await lookUpModel(provider, splitModel(model)[1]);
  const isPriced = findPricing(project.catalog.project.value, model, provider, listed.price) !== undefined;
  const price = isPriced ? undefined : choice.price;
  if (!isPriced && !price) return { model, needs_price: true };

  await changeSettings(project, (written): ProjectDefinition => {
    const { model: _, ...others } = written;
    return {
      model,
      ...others,
      ...(added && { providers: { ...written.providers, ...added } }),
      ...(price && { prices: { ...written.prices, [model]: price } }),
    };
  });
  await worker.refresh();
  const stored = key && keyEnv ? await storeKey(worker, keyEnv, key, editors) : undefined;
  return { model, needs_price: false, key: stored };
}

/** Only in a project with no team, whose files can neither clash with these nor keep a decision for somebody. */
export async function createTeam(worker: Worker, template: Template): Promise<string[]> {
  const { project } = worker;
  const dir = getDir(worker);
  if (project.catalog.files.size > 0)
    throw new DeptError("conflict", "This project has agents already.", "Add more under Agents or Departments.");
  await forgetAgents(project.host, worker, listTemplateSlugs(template));
  const { created } = scaffold(dir, template);
  await worker.refresh();
  return created;
}
