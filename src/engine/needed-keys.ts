import { groupBy } from "../base/lists.ts";
import type { Catalog } from "../definitions/catalog.ts";
import { BASE_VARIABLES } from "../definitions/compile/programs.ts";
import { findReach } from "../definitions/compile/reach.ts";
import { listSlotVariables, type OwnedSlot } from "../definitions/compile/slots.ts";
import {
  defaultModel,
  findProvider,
  listProviderVariables,
  providerNames,
  splitModel,
} from "../definitions/providers/providers.ts";
import { listChannelVariables } from "../definitions/schemas/channels.ts";
import { listSecretVariables } from "../definitions/schemas/webhook.ts";
import { isSecretName } from "../net/secret-variables.ts";

// An admin may store a key, and nothing that says where Dept connects, how it runs or who somebody is. This file decides
// which is which. It is asked when a value is stored, and again whenever the files are read.

export type KeyKind = "model" | "agent" | "trigger" | "channel";

export interface KeyUser {
  kind: "agent" | "department" | "trigger" | "channel" | "project";
  name: string;
}

/** A variable that the files name. */
export interface NeededKey {
  name: string;
  kind: KeyKind;
  /** Empty for the key of a provider that no agent uses yet. */
  users: KeyUser[];
  /** A stored value serves these alone. */
  hosts: string[];
  provider?: string;
  /** Those that read it. They look a stored value up by their own hosts, and it never becomes a variable. */
  slots: OwnedSlot[];
  /** False when only triggers or slots name it. An admin can write those, and so could otherwise set any variable. */
  isVariable: boolean;
  /** Why it cannot be stored. */
  locked?: string;
}

type Need = Pick<NeededKey, "name" | "kind"> & Partial<NeededKey>;

const OWN_SETTING = /^(DEPT|OTEL|NODE|LD|DYLD|SSL|GIT_SSL)_|_PROXY$|^(OLLAMA_HOST|PGPASSWORD)$/i;
/** These have the mark of a secret in their names, and say how to get one. */
const LEADS_TO_KEY = /_(COMMAND|CMD|EXEC|PROCESS|HELPER|SCRIPT|PROGRAM|SERVER)$|^GOOGLE_APPLICATION_CREDENTIALS$/i;
const isKeyName = (name: string): boolean => isSecretName(name) && !LEADS_TO_KEY.test(name);
const NO_KEY = "It is a setting and not a key, and could change where something connects or what it runs.";
const VOUCHES = "Whoever holds it could decide in the name of the people that this project lists.";
const AT_START = "The server needs it in order to start.";
const SHARED = "A credential slot names it too, and would be given it.";

/** The agents that may call each provider. The default model's is the project's own. */
function listProviderUsers({ agents, project, env }: Catalog): Map<string, KeyUser[]> {
  const byDefault = defaultModel(project.value, env);
  const uses = [...agents].flatMap(([name, { value }]) => {
    const models =
      value.remote || value.coding_agent ? [] : [value.model ?? byDefault, ...(value.fallback_models ?? [])];
    const providers = new Set(models.flatMap((model) => (model ? splitModel(model)[0] : [])));
    return [...providers].map((provider) => ({ provider, user: { kind: "agent" as const, name } }));
  });
  const users = new Map<string, KeyUser[]>(
    [...groupBy(uses, ({ provider }) => provider)].map(([provider, all]) => [provider, all.map(({ user }) => user)]),
  );
  const [own] = byDefault ? splitModel(byDefault) : [];
  if (own && !users.has(own)) users.set(own, [{ kind: "project", name: "the default model" }]);
  return users;
}

function listProviderNeeds(catalog: Catalog): Need[] {
  const { project, env } = catalog;
  const users = listProviderUsers(catalog);
  return providerNames(project.value).flatMap((own) => {
    const provider = findProvider(own, project.value, env);
    if (!provider) return [];
    const { baseUrl, keyEnv, optionalKeyEnv, missingEnv } = provider;
    const common = { kind: "model" as const, provider: own, hosts: [URL.parse(baseUrl)?.host ?? ""].filter(Boolean) };
    const needed = listProviderVariables(provider).map((name) => {
      const isKey = name === keyEnv || (name !== missingEnv && isKeyName(name));
      return { ...common, name, users: users.get(own), locked: isKey ? undefined : NO_KEY };
    });
    return optionalKeyEnv && !keyEnv ? [...needed, { ...common, name: optionalKeyEnv }] : needed;
  });
}

function listProgramNeeds({ agents, kits, project }: Catalog): Need[] {
  return [...agents].flatMap(([slug, { value: agent }]) =>
    findReach({ agent, slug, kits }, project.value).variables.map((name): Need => {
      const locked = isKeyName(name) ? undefined : NO_KEY;
      return { name, kind: "agent", users: [{ kind: "agent", name: slug }], locked };
    }),
  );
}

function listTriggerNeeds({ triggers }: Catalog): Need[] {
  return [...triggers].flatMap(([slug, { value }]) =>
    (value.webhook ? listSecretVariables(value.webhook) : []).map(
      (name): Need => ({ name, kind: "trigger", users: [{ kind: "trigger", name: slug }] }),
    ),
  );
}

/** Slack says who clicked, and a mail server's URL is an address that the network rules do not cover. */
function listChannelNeeds({ project }: Catalog): Need[] {
  const { channels = {}, webhooks = [], people } = project.value;
  const ofChannels = Object.entries(channels).flatMap(([own, channel]) =>
    listChannelVariables(channel).map(([, name]): Need => {
      const locked = channel.type === "slack" ? people && VOUCHES : NO_KEY;
      return { name, kind: "channel", users: [{ kind: "channel", name: own }], locked };
    }),
  );
  const users: KeyUser[] = [{ kind: "project", name: "outgoing webhooks" }];
  return [
    ...ofChannels,
    ...webhooks.map(({ secret_env: name }): Need => ({ name, kind: "channel", users, locked: AT_START })),
  ];
}

function listSlotNeeds({ departments }: Catalog, slots: OwnedSlot[]): Need[] {
  return slots.flatMap((slot) => {
    const { owner = "" } = slot;
    const users: KeyUser[] = [{ kind: departments.has(owner) ? "department" : "agent", name: owner }];
    return listSlotVariables(slot).map(
      ({ name, hosts }): Need => ({ name, kind: "agent", users, hosts, slots: [slot] }),
    );
  });
}

function findLock(name: string, needs: Need[]): string | undefined {
  const ofSlots = needs.filter(({ slots }) => slots).length;
  if (ofSlots === needs.length) return undefined;
  if (OWN_SETTING.test(name) || BASE_VARIABLES.includes(name)) return NO_KEY;
  return needs.find(({ locked }) => locked)?.locked ?? (ofSlots > 0 ? SHARED : undefined);
}

export function listNeededKeys(catalog: Catalog, slots: OwnedSlot[]): NeededKey[] {
  const all = [
    ...listProviderNeeds(catalog),
    ...listProgramNeeds(catalog),
    ...listTriggerNeeds(catalog),
    ...listChannelNeeds(catalog),
    ...listSlotNeeds(catalog, slots),
  ];
  return [...groupBy(all, ({ name }) => name)].map(([name, needs]) => {
    const users = needs.flatMap((need) => need.users ?? []);
    return {
      name,
      kind: needs[0].kind,
      provider: needs[0].provider,
      users: [...new Map(users.map((user) => [`${user.kind} ${user.name}`, user])).values()],
      hosts: [...new Set(needs.flatMap(({ hosts = [] }) => hosts.map((host) => host.toLowerCase())))],
      slots: needs.flatMap((need) => need.slots ?? []),
      isVariable: needs.every(({ slots }) => !slots) && needs.some(({ kind }) => kind !== "trigger"),
      locked: findLock(name, needs),
    };
  });
}
