import { type ReactNode, useState } from "react";
import type { TriggerDefinition, TriggerKind } from "../../../src/definitions/schemas/trigger.ts";
import { useApi } from "../api.ts";
import { DraftEditor } from "../editing/draft-editor.tsx";
import { SaveBar } from "../editing/save-bar.tsx";
import type { Draft } from "../editing/use-draft.ts";
import { asError, NumberField, Select, TextArea, TextField } from "../ui/fields.tsx";
import { type Pairs, PairsField } from "../ui/pairs-field.tsx";
import { Loaded, renderCode } from "../ui/states.tsx";
import { ChatFields, WebhookFields } from "./event-fields.tsx";
import { changeKind, findKind, startKind } from "./kinds.ts";
import { useTeamOptions } from "./new-trigger.tsx";
import { ScheduleFields } from "./schedule-fields.tsx";
import { KINDS, listOptions, type Settings } from "./words.ts";

type Props = { draft: Draft<TriggerDefinition> };

const LABELS: Record<string, string> = {
  description: "What it is for",
  run: "Team",
  prompt: "What to ask",
  max_daily_usd: "USD a day, at most",
  schedule: "Schedule",
  timezone: "Time zone",
  webhook: "Webhook",
  "webhook.verify": "Sender",
  "webhook.secret_env": "Name of its secret",
  "webhook.prefix": "Text before the signature",
  "webhook.allow_loops": "The team's own posts start it too",
  chat: "Slack",
  "chat.channel": "Slack app",
  catch_up: "After the server was off",
  overlap: "If the last run has not ended",
  when: "Condition",
  input: "Input",
  vars: "Vars",
  context: "Conversation",
  key: "Identity of a delivery",
};

/** What each kind's expressions can read, and an example of a condition. */
const READS: Record<TriggerKind, [names: string, condition: string]> = {
  schedule: ["`trigger.at` and `trigger.previous`", "trigger.at.getMonth() != 11"],
  webhook: ["`body`, `headers` and `trigger.at`", 'body.action == "opened"'],
  chat: ["`message.text`, `message.user`, `message.channel` and `trigger.at`", 'message.channel == "C0123BILLING"'],
};

const EXPRESSION_KEYS = ["when", "input", "vars", "context", "key"];

function Expressions({ draft, kind }: Props & { kind: TriggerKind }): ReactNode {
  const [names, condition] = READS[kind];
  const input = draft.bind<Pairs | string>("input");
  const hasProblem = draft.problems.some(({ path = [] }) => EXPRESSION_KEYS.includes(String(path[0])));
  const [isOpen, setOpen] = useState(EXPRESSION_KEYS.some((key) => key in draft.value));
  if (hasProblem && !isOpen) setOpen(true);
  const field = (key: string, hint: string): ReactNode => (
    <TextArea label={LABELS[key] ?? key} hint={hint} className="mono expression" {...draft.bind<string>(key)} />
  );
  return (
    <details className="card" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Conditions, input and vars</summary>
      <div className="stack">
        <p className="muted">
          Each is optional, and is a CEL expression that can read {renderCode(names)}. Fixed text goes in quotes.
        </p>
        {field("when", `No run starts while it is false. For example: ${condition}`)}
        {typeof input.value !== "object" &&
          field("input", kind === "schedule" ? "It follows what you ask." : "Empty gives the team the whole event.")}
        {(typeof input.value === "object" || input.value === undefined) && (
          <PairsField label="Input, as named fields" item="field" {...input} value={input.value} />
        )}
        <PairsField label="Vars" item="var" placeholder='"c_1"' {...draft.bind<Pairs>("vars")} />
        {field(
          "context",
          `Runs with the same value share a history. Empty gives each ${kind === "chat" ? "thread" : "run"} its own.`,
        )}
        {kind === "webhook" &&
          field("key", "Deliveries with the same value start one run. Empty leaves it to the sender's id.")}
      </div>
    </details>
  );
}

function TriggerForm({ draft, name, settings }: Props & { name: string; settings: Settings }): ReactNode {
  const teams = useTeamOptions() ?? [];
  const kind = findKind(draft.value);
  const { prompt, input } = draft.value;
  const isSilent = kind === "schedule" && prompt === undefined && input === undefined;
  return (
    <div className="stack trigger-form">
      <div className="columns uneven">
        <section className="card stack">
          <h2>When</h2>
          <Select
            label="Starts"
            value={kind}
            options={listOptions(KINDS)}
            onChange={(chosen = kind) => draft.set(changeKind(draft.value, startKind(chosen, name, settings)))}
          />
          {kind === "schedule" && <ScheduleFields draft={draft} settings={settings} />}
          {kind === "webhook" && <WebhookFields draft={draft} />}
          {kind === "chat" && <ChatFields draft={draft} settings={settings} />}
        </section>
        <div className="stack">
          <section className="card stack">
            <h2>What</h2>
            <div className="trigger-fields">
              <Select label="Team" options={teams} {...draft.bind<string>("run")} />
              <NumberField
                label="USD a day, at most"
                placeholder={String(settings.max_daily_usd)}
                {...draft.bind<number>("max_daily_usd")}
              />
            </div>
            <TextArea
              label="What to ask"
              placeholder={kind === "schedule" ? "List last week's refunds." : undefined}
              hint={
                kind === "schedule"
                  ? "The team gets this each time."
                  : "Optional. The team gets this, and then what came in."
              }
              {...draft.bind<string>("prompt")}
              {...(isSilent && { problems: asError("Say what the team is to do each time.") })}
            />
            <TextField
              label="What it is for"
              hint="Optional. Only people read it."
              {...draft.bind<string>("description")}
            />
          </section>
          <Expressions draft={draft} kind={kind} />
        </div>
      </div>
      <SaveBar draft={draft} />
    </div>
  );
}

export function TriggerEditor({ name }: { name: string }): ReactNode {
  const list = useApi("GET /triggers", {});
  return (
    <Loaded query={list}>
      {({ settings }) => (
        <DraftEditor<TriggerDefinition> kind="trigger" name={name} label={(path) => LABELS[path.join(".")]}>
          {(draft) => <TriggerForm draft={draft} name={name} settings={settings} />}
        </DraftEditor>
      )}
    </Loaded>
  );
}
