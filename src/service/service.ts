import { DeptError } from "../base/errors.ts";
import type { ProjectDefinition } from "../definitions/schemas/project.ts";
import { describeReuse } from "../engine/listings.ts";
import { type OpenOptions, openWorker } from "../engine/open.ts";
import type { Worker } from "../engine/worker.ts";
import type { StartTurns } from "../jobs/start-turns.ts";
import type { Exposure, Identity, Role } from "../journal/access-store.ts";
import type { RunStatus } from "../journal/events.ts";
import type { Secrets } from "../net/secrets.ts";
import type { AppChatClient } from "./app-chat/operations.ts";
import { bindAccess } from "./operations/access.ts";
import { bindActions } from "./operations/actions.ts";
import { bindCatalog } from "./operations/catalog.ts";
import { bindChat } from "./operations/chat.ts";
import { bindFiles } from "./operations/files.ts";
import { bindFirstSteps } from "./operations/first-steps.ts";
import { bindKeys } from "./operations/keys.ts";
import { bindMemories } from "./operations/memories.ts";
import { bindModels } from "./operations/models.ts";
import { bindNotifications } from "./operations/notifications.ts";
import { bindOverview } from "./operations/overview.ts";
import { bindPendings } from "./operations/pendings.ts";
import { bindQuality } from "./operations/quality.ts";
import { bindRuns } from "./operations/runs.ts";
import { bindSignIns } from "./operations/sign-ins.ts";
import { bindSubscriptions } from "./operations/subscriptions.ts";
import { bindTriggers } from "./operations/triggers.ts";
import { bindUsage } from "./operations/usage.ts";
import type { AppUser, Caller, LocalClient, NamedPerson, Operator, Person, Principal } from "./principal.ts";
import { createFullScope } from "./scopes/full.ts";
import { createGrantScope, requireExposed } from "./scopes/grant.ts";
import { createLocalScope } from "./scopes/local.ts";
import type { CallerView, FullView, Scope, View } from "./scopes/scope.ts";
import { createUserScope } from "./scopes/user.ts";
import { createStoreCheck } from "./store-check.ts";
import { describeTeam, type FileKind, listFileKinds, type TeamCard } from "./team-card.ts";
import { type Delivery, type Receipt, receiveDelivery } from "./triggers/deliveries.ts";

function createScope(worker: Worker, principal: Principal): Scope {
  if (principal.kind === "user") return createUserScope(worker, principal);
  if (principal.kind === "caller") return createGrantScope(worker, principal);
  return principal.kind === "local" ? createLocalScope(worker, principal) : createFullScope(worker, principal);
}

/** An operation that was not made by `allow` has no roles, and does not compile here. */
function createClient<V extends View>(scope: Scope<V>) {
  return {
    actions: bindActions(scope),
    runs: bindRuns(scope),
    pendings: bindPendings(scope),
    firstSteps: bindFirstSteps(scope),
    keys: bindKeys(scope),
    models: bindModels(scope),
    signIns: bindSignIns(scope),
    files: bindFiles(scope),
    chat: bindChat(scope),
    subscriptions: bindSubscriptions(scope),
    memories: bindMemories(scope),
    notifications: bindNotifications(scope),
    triggers: bindTriggers(scope),
    overview: bindOverview(scope),
    usage: bindUsage(scope),
    access: bindAccess(scope),
    catalog: bindCatalog(scope),
    quality: bindQuality(scope),
  } satisfies Record<string, Record<string, { roles: Role[] }>>;
}

/** Every operation, as one principal may use it: already limited to what is its own, and redacted. */
export type Client<V extends View = View> = ReturnType<typeof createClient<V>>;
export type OperatorClient = Client<FullView>;
export type CallerClient = Client<CallerView>;

/** An open project, and all that an adapter sees of it. What concerns runs is reached only through `as`. */
export class Service {
  readonly #worker: Worker;
  readonly #checkStore: () => Promise<void>;
  /** Set in a process that many callers share. */
  protected startTurns?: StartTurns;

  constructor(worker: Worker) {
    this.#worker = worker;
    this.#checkStore = createStoreCheck(worker.store.probe);
  }

  as(principal: Operator | NamedPerson): OperatorClient;
  as(principal: Caller | LocalClient | AppUser): CallerClient;
  as(principal: Person | Caller): Client;
  as(principal: Principal): Client {
    return createClient(this.#createScope(principal));
  }

  /** One chat of an app's user, by the id that their browser gave it. */
  async openChat(user: AppUser, id: string): Promise<AppChatClient> {
    return (await import("./app-chat/operations.ts")).bindAppChat(this.#createScope(user), user.team, id);
  }

  #createScope(principal: Principal): Scope {
    const scope = createScope(this.#worker, principal);
    const turns = this.startTurns;
    if (!turns) return scope;
    return { ...scope, startRun: (...request) => turns.take(scope.name, () => scope.startRun(...request)) };
  }

  get dir(): string {
    return this.#worker.project.catalog.dir ?? ".";
  }

  /** What dept.yaml says now. */
  get settings(): ProjectDefinition {
    return this.#worker.project.catalog.project.value;
  }

  /** For masking what an adapter itself writes. */
  get secrets(): Secrets {
    return this.#worker.project.secrets();
  }

  /** It has begun to leave its runs to other processes. */
  get isStopping(): boolean {
    return this.#worker.isHandingOver;
  }

  get isClosed(): boolean {
    return this.#worker.isClosing;
  }

  /** Requests a minute. */
  getRateLimit(identity?: Identity): number {
    return this.#worker.project.requestsPerMinute(identity);
  }

  requireExposed(team: string): Promise<Exposure> {
    return requireExposed(this.#worker, team);
  }

  /** Anyone may call this. The delivery's signature says whether it is let in. */
  receiveDelivery(slug: string, delivery: Delivery): Promise<Receipt> {
    return receiveDelivery(this.#worker, slug, delivery);
  }

  /** Throws when there is no such team, or its files have errors. */
  async requireTeam(team: string): Promise<void> {
    await this.#worker.loadTeam(team);
  }

  describeTeam(team: string): TeamCard {
    return describeTeam(this.#worker, team);
  }

  listFileKinds(team: string): Promise<FileKind[] | undefined> {
    return listFileKinds(this.#worker, team);
  }

  /** Anyone may ask, so it names no team and quotes no file. One team's errors leave it ready for the others. */
  async checkReadiness(): Promise<{ status: string; detail?: string }> {
    this.#worker.refuseIfDraining();
    await this.#checkStore();
    const { catalog, settingsErrors } = this.#worker.project;
    const remedy = "See the server's log, or run `dept check`.";
    if (settingsErrors.length > 0) {
      throw new DeptError("unavailable", `${catalog.project.file} has errors, so no new run starts.`, remedy);
    }
    if (!catalog.problems.some(({ severity }) => severity === "error")) return { status: "ready" };
    return { status: "degraded", detail: `Some teams' files have errors, so those teams start no run.\n${remedy}` };
  }

  /** Hears of each run that this process stops driving. */
  onRest(listener: (run: string, status: RunStatus) => void): void {
    this.#worker.onRest = listener;
  }

  /** Resolves when this process is driving no run. */
  idle(): Promise<void> {
    return this.#worker.idle();
  }

  /** Leaves its runs to another process, once their model calls have ended or `graceMs` has passed. They can still be read. */
  handOver(graceMs?: number): Promise<void> {
    return this.#worker.handOver(graceMs);
  }

  /** Sets how long runs wait for a store that is unavailable. `onChange` hears that they do, with why, and that it is over. */
  waitOutOutages(limitMs: number, onChange: (cause?: DeptError) => void): void {
    Object.assign(this.#worker.store.outages, { limitMs, onChange });
  }

  close(): Promise<void> {
    return this.#worker.close();
  }
}

/** `warn` is told when a name has passed to another team, and has lost its access. */
export async function openService(options: OpenOptions, warn: (text: string) => void): Promise<Service> {
  const worker = await openWorker(options);
  worker.onNameReused = (name) => warn(describeReuse(name));
  return new Service(worker);
}
