import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { unescape as decode } from "node:querystring";
import type { Problem } from "../base/errors.ts";
import type { Catalog } from "../definitions/catalog.ts";
import { compileTeam } from "../definitions/compile/compile-team.ts";
import { type Pin, pin } from "../definitions/compile/pin.ts";
import { listResources, listWrittenVariables } from "../definitions/compile/programs.ts";
import { findProtectedResource } from "../definitions/compile/sign-in.ts";
import {
  getOAuthSettings,
  getStoredName,
  getVariableSlot,
  listKeyNames,
  listValueNames,
  type OwnedSlot,
} from "../definitions/compile/slots.ts";
import type { Team } from "../definitions/compile/team.ts";
import { listRequiredVars } from "../definitions/compile/team-needs.ts";
import type { Peers } from "../definitions/compile/wiring.ts";
import { type CatalogOptions, type Draft, loadCatalog } from "../definitions/load.ts";
import { defaultModel, operatorKeyEnvs, SCRIPTED, writtenKeys } from "../definitions/providers/providers.ts";
import { findTriggerSlug } from "../definitions/schemas/trigger.ts";
import type { Identity } from "../journal/access-store.ts";
import { KITS, type WrittenAgent, type WrittenProject } from "../kits/index.ts";
import type { Kit } from "../kits/kit.ts";
import type { Model } from "../models/model.ts";
import { type HostModels, Models } from "../models/registry.ts";
import type { TokenSource } from "../net/egress.ts";
import { Egress } from "../net/egress.ts";
import { parseMailServer } from "../net/mail-server.ts";
import type { Account } from "../net/oauth/tokens.ts";
import type { Vault } from "../net/oauth/vault.ts";
import { Pools } from "../net/pools.ts";
import { loadKeyFile, Seal } from "../net/seal.ts";
import { type FoundSecrets, findSecrets } from "../net/secret-variables.ts";
import { MIN_PROVIDER_KEY, Secrets } from "../net/secrets.ts";
import { Host, type HostFunctions } from "../policy/host.ts";
import type { Limit } from "../policy/limits.ts";
import { hasTelemetry } from "../policy/trace-context.ts";
import type { SealedSecret } from "../store/secrets.ts";
import { collectorSecrets } from "../telemetry/settings.ts";
import { Telemetry } from "../telemetry/telemetry.ts";
import { listNeededKeys, type NeededKey } from "./needed-keys.ts";
import { openSecrets } from "./stored-secrets.ts";
import { Variables } from "./variables.ts";

const DEFAULT_QUOTA_USD = 20;
const DEFAULT_RATE = 600;
const DEFAULT_STOP_GRACE_SECS = 60;

export interface ProjectOptions extends CatalogOptions<WrittenAgent, WrittenProject> {
  /** @internal Default: those that Dept comes with. */
  kits?: readonly Kit[];
  /** By provider/model. A run that uses one is driven only by a process that has it. */
  models?: HostModels;
  /** For the tools that have no action. A run that has such a tool is driven only by a process that has its function. */
  functions?: HostFunctions;
}

/** A team as the files define it now. */
export interface LoadedTeam {
  pin: Pin;
  team: Team;
  vars: string[];
}

/** `pg` also takes it as an option, and takes a URL with no host. */
function findPassword(address = ""): string | undefined {
  const url = URL.parse(address) ?? URL.parse(address.replace("@/", "@host/"));
  return url ? url.searchParams.get("password") || decode(url.password) : undefined;
}

export const getStoreAddress = ({ env, project }: Catalog): string | undefined => env.DEPT_STORE || project.value.store;

const nameSigningSecret = (variable: string): string => getStoredName(getVariableSlot(variable, []));

/** Dept's own secrets that are only a part of some setting or variable. */
function embeddedSecrets(catalog: Catalog): string[] {
  const password = findPassword(getStoreAddress(catalog));
  const { headers } = listResources(catalog.project.value, catalog.kits);
  const mailPasswords = Object.values(catalog.project.value.channels ?? {}).map((channel) =>
    channel.type === "email" ? parseMailServer(catalog.env[channel.url_env] ?? "")?.login?.pass : undefined,
  );
  const values = [
    password,
    ...mailPasswords,
    ...collectorSecrets(catalog.env),
    ...writtenKeys(catalog.project.value, headers),
  ];
  return values.map((value) => value?.trim() ?? "").filter((value) => value.length >= MIN_PROVIDER_KEY);
}

const getKeyFile = ({ dir = "." }: Catalog): string => join(dir, ".dept", "secret.key");

function createSeal(catalog: Catalog): Seal {
  return new Seal(catalog.env.DEPT_SECRET_KEY?.trim() || loadKeyFile(getKeyFile(catalog)));
}

/** The files as they were read once, with the models and connections that go with them. It holds no run. */
export class Project {
  readonly catalog: Catalog<Kit>;
  readonly kits: readonly Kit[];
  readonly models: Models;
  readonly host: Host;
  readonly variables: Variables;
  readonly telemetry?: Telemetry;
  /** Its worker sets this, since OAuth tokens are in the store. */
  vault?: Vault;
  /** The variables whose values came from the store. */
  readonly storedVariables = new Set<string>();
  readonly #pools: Pools;
  readonly #loaded = new Map<string, LoadedTeam>();
  readonly #filesUsed = new Map<string, string[]>();
  readonly #teams = new Map<string, Team>();
  readonly #secrets = new WeakMap<Team | Project, Secrets>();
  #found?: FoundSecrets & { revision: number };
  #seal?: Seal;
  #released?: Promise<void>;
  #slots?: (OwnedSlot & { owner: string })[];
  #neededKeys?: NeededKey[];
  #hasStoredSecrets = false;
  readonly #isOffline: boolean;

  private constructor(
    read: Catalog<Kit>,
    options: ProjectOptions,
    offline?: { model: Model; stateDir: string },
    earlier?: Project,
  ) {
    this.variables = new Variables(read.env, options.env ?? process.env);
    const catalog = { ...read, env: this.variables.env };
    this.catalog = catalog;
    this.kits = catalog.kits;
    this.#pools = new Pools(catalog.env);
    this.models = new Models(catalog, options.models, offline?.model, earlier?.models.pacing);
    this.host = new Host(resolve(catalog.dir ?? "."), catalog.project.value, catalog.env, offline?.stateDir);
    this.host.functions = options.functions ?? {};
    this.#isOffline = offline !== undefined;
    if (hasTelemetry(this.host)) this.telemetry = new Telemetry(this.host, (team) => this.secrets(team));
  }

  /** While the settings file has errors, the settings of `earlier` stay in force. */
  static async load(options: ProjectOptions, draft?: Draft, earlier?: Project): Promise<Project> {
    const kits = options.kits ?? KITS;
    const read = await loadCatalog<Kit>({ ...options, kits, earlierSettings: earlier?.catalog.project }, draft);
    return new Project(read, options, undefined, earlier);
  }

  /** Follows `earlier` when the files cannot be read at all. Nothing is known of them, so every one counts as broken. */
  static unreadable(earlier: Project, options: ProjectOptions, failure: string): Project {
    const { catalog } = earlier;
    const [cause, remedy = "Check the project's folder, and its permissions."] = failure.split("\n");
    const message = `The project cannot be read again. ${cause}`;
    const files = [catalog.project, ...catalog.files.values()];
    const problems = files.map(({ file }): Problem => ({ severity: "error", file, line: 1, message, remedy }));
    return new Project({ ...catalog, problems }, options, undefined, earlier);
  }

  /** For a test: it holds no key, one model answers for all, and what it keeps goes under `stateDir`. */
  static offline(files: Catalog<Kit>, model: Model, stateDir: string): Project {
    const { project } = files;
    const value = { model: `${SCRIPTED}/test`, ...project.value, telemetry: undefined };
    const catalog = { ...files, env: {}, dotenv: {}, project: { ...project, value } };
    return new Project(catalog, { env: {} }, { model, stateDir });
  }

  /** The errors in dept.yaml. While there are any, no new run starts, and `catalog.project` is the last sound one. */
  get settingsErrors(): Problem[] {
    const { file } = this.catalog.project;
    return this.catalog.problems.filter((problem) => problem.severity === "error" && problem.file === file);
  }

  /** The files of a team that has been loaded. */
  filesUsedBy(name: string): string[] | undefined {
    return this.#filesUsed.get(name);
  }

  /** Throws when there is no such name, or its files have errors. */
  async loadTeam(name: string, peers?: Peers): Promise<LoadedTeam> {
    const key = JSON.stringify([name, peers]);
    const known = this.#loaded.get(key);
    if (known) return known;
    const loaded = await this.loadPin(pin(this.catalog, name, peers));
    this.#loaded.set(key, loaded);
    const { file, members, departments } = loaded.team;
    this.#filesUsed.set(name, [file, ...[...members.values(), ...departments.values()].map((member) => member.file)]);
    return loaded;
  }

  async loadPin(pinned: Pin): Promise<LoadedTeam> {
    const team = await this.compile(pinned.hash, async () => pinned.json);
    return { pin: pinned, team, vars: await listRequiredVars(team) };
  }

  async compile(hash: string, read: (hash: string) => Promise<string>): Promise<Team> {
    const team = this.#teams.get(hash) ?? compileTeam(JSON.parse(await read(hash)), this.kits);
    this.#teams.set(hash, team);
    return team;
  }

  /** Those of all the files. A department has slots too, for its own rails. */
  get slots(): (OwnedSlot & { owner: string })[] {
    const { agents, departments } = this.catalog;
    this.#slots ??= [...agents, ...departments].flatMap(([owner, { value }]) =>
      (value.credential_slots ?? []).map((slot) => ({ ...slot, owner })),
    );
    return this.#slots;
  }

  get neededKeys(): NeededKey[] {
    this.#neededKeys ??= listNeededKeys(this.catalog, this.slots);
    return this.#neededKeys;
  }

  /** False when the environment has all that its agents need, so that a run need not ask the store for a key. */
  get mayUseStoredKeys(): boolean {
    if (this.#hasStoredSecrets || this.slots.length > 0) return true;
    const { env, project, agents } = this.catalog;
    const lacksModel = !defaultModel(project.value, env) && [...agents.values()].some(({ value }) => !value.model);
    const isMissing = ({ name, users, locked }: NeededKey): boolean =>
      users.length > 0 && !locked && !env[name]?.trim();
    return lacksModel || this.neededKeys.some(isMissing);
  }

  /** Adds the store's secrets to its variables. Reading them makes no key, since a new one would open none. */
  addSecrets(rows: SealedSecret[]): void {
    if (rows.length === 0) return;
    const hasKey = this.catalog.env.DEPT_SECRET_KEY?.trim() || existsSync(getKeyFile(this.catalog));
    const ofVariables = this.neededKeys.map(({ name, hosts }) => getVariableSlot(name, hosts));
    const opened = openSecrets(rows, [...this.slots, ...ofVariables], hasKey ? this.seal : undefined);
    this.variables.update(opened);
    for (const { name, hosts, isVariable, locked } of this.neededKeys) {
      const value = opened[getStoredName(getVariableSlot(name, hosts))];
      if (!value || locked || !isVariable || this.catalog.env[name]?.trim()) continue;
      this.variables.update({ [name]: value });
      this.storedVariables.add(name);
    }
    this.#hasStoredSecrets = Object.keys(opened).length > 0;
    // A provider's key can decide the default model.
    this.#neededKeys = undefined;
  }

  /** A webhook trigger's secret: the variable, or else what was stored under its name. */
  getSigningSecret(name: string): string | undefined {
    const isLocked = this.neededKeys.some((key) => key.name === name && key.locked);
    return this.secrets().get(name) ?? (isLocked ? undefined : this.secrets().get(nameSigningSecret(name)));
  }

  /** Every secret that the project knows of, and those of a pinned team that the files no longer name. */
  secrets(team?: Team): Secrets {
    const secrets = this.#secrets.get(team ?? this) ?? this.#gatherSecrets(team);
    this.#secrets.set(team ?? this, secrets);
    return secrets;
  }

  #gatherSecrets(team?: Team): Secrets {
    const { env, project, triggers } = this.catalog;
    const pinned = [...(team?.members.values() ?? [])].flatMap(({ agent, rails }) => [
      ...(agent.credential_slots ?? []),
      ...rails.flatMap(({ slots }) => slots),
    ]);
    const operators = [...operatorKeyEnvs(project.value), ...listResources(project.value, this.kits).keyVariables];
    const ofWebhooks = [...triggers.values()]
      .flatMap(({ value }) => value.webhook?.secret_env ?? [])
      .flatMap((name) => [name, nameSigningSecret(name)]);
    const names = [...this.slots, ...pinned].flatMap((slot) => [
      ...listKeyNames(slot),
      ...listValueNames(slot, getOAuthSettings(slot).client_secret_env),
    ]);
    return new Secrets(env, [...operators, ...ofWebhooks, "PGPASSWORD"], [...new Set(names)], {
      revision: () => this.variables.revision + (this.vault?.revision ?? 0),
      find: () => ({ ...this.#findUnboundSecrets(), tokens: this.vault?.tokens }),
    });
  }

  /** A function of the host program can come by the process's own variables, whatever `env` the project was given. */
  #findUnboundSecrets(): FoundSecrets {
    const { env, dotenv } = this.catalog;
    const { revision } = this.variables;
    if (this.#found?.revision === revision) return this.#found;
    const written = listWrittenVariables(listResources(this.host.settings, this.kits).programs);
    const found = findSecrets(this.#isOffline ? [] : [env, dotenv, process.env, ...written]);
    this.#found = { ...found, values: [...found.values, ...embeddedSecrets(this.catalog)], revision };
    return this.#found;
  }

  egress(secrets: Secrets): Egress {
    const { vault } = this;
    const getToken: TokenSource | undefined =
      vault &&
      (async (slot, signal, refused) => {
        const { getAccessToken } = await import("../net/oauth/tokens.ts");
        return getAccessToken(this.openAccount(vault, slot, secrets), signal, refused);
      });
    return new Egress(
      this.catalog.project.value.network?.allow_private ?? [],
      secrets,
      this.#pools,
      this.#isOffline,
      getToken,
    );
  }

  openAccount(vault: Vault, slot: OwnedSlot, secrets = this.secrets()): Account {
    return { vault, slot, secrets, egress: this.egress(secrets), resource: findProtectedResource(this.catalog, slot) };
  }

  get maxDailyUsd(): number | undefined {
    return this.catalog.project.value.max_daily_usd;
  }

  get stopGraceMs(): number {
    return (this.catalog.project.value.stop_grace_secs ?? DEFAULT_STOP_GRACE_SECS) * 1000;
  }

  get seal(): Seal {
    this.#seal ??= createSeal(this.catalog);
    return this.#seal;
  }

  /** A trigger has no identity in the store, and is known by its caller's `name`. */
  getQuota(caller: Identity | undefined, name?: string): Limit {
    const own = caller ?? this.catalog.triggers.get(findTriggerSlug(name) ?? "")?.value;
    const written = own?.max_daily_usd ?? this.catalog.project.value.callers?.max_daily_usd;
    return { code: "quota", setting: "quota", value: written ?? DEFAULT_QUOTA_USD };
  }

  requestsPerMinute(caller: Identity | undefined): number {
    return caller?.requests_per_minute ?? this.catalog.project.value.callers?.requests_per_minute ?? DEFAULT_RATE;
  }

  /** Closes what only runs use. Ending an MCP session needs the pools, so they close after this. */
  #release(): Promise<void> {
    this.#released ??= Promise.all([this.host.close(), this.telemetry?.close()])
      .then(() => this.vault?.idle())
      .then(() => this.models.close());
    return this.#released;
  }

  /** For one that a reload has replaced. A notification or a click that began under it can still finish. */
  async retire(): Promise<void> {
    await this.#release();
    await this.#pools.closeWhenIdle();
  }

  close(): Promise<void> {
    return this.#release().finally(() => this.#pools.destroy());
  }
}
