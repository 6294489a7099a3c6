import type { ReactNode } from "react";
import type { TriggerDefinition } from "../../../src/definitions/schemas/trigger.ts";
import type { SignatureScheme } from "../../../src/definitions/schemas/webhook.ts";
import type { Draft } from "../editing/use-draft.ts";
import { Check, Select, TextField } from "../ui/fields.tsx";
import { Note } from "../ui/states.tsx";
import { listOptions, SENDERS, type Settings } from "./words.ts";

type Props = { draft: Draft<TriggerDefinition> };

function Flag({ draft, path, label }: Props & { path: string[]; label: string }): ReactNode {
  const { value, onChange } = draft.bind<boolean>(...path);
  return <Check label={label} checked={value === true} onChange={(isOn) => onChange(isOn || undefined)} />;
}

export function WebhookFields({ draft }: Props): ReactNode {
  const webhook = draft.bind<Record<string, unknown>>("webhook");
  const verify = draft.bind<SignatureScheme>("webhook", "verify");
  const secret = draft.bind<string | string[]>("webhook", "secret_env");
  const [current = "", ...earlier] = [secret.value ?? []].flat();
  const setSecrets = (first: string, ...others: (string | undefined)[]): void => {
    const rest = others.filter((name) => name !== undefined);
    secret.onChange(rest.length > 0 ? [first, ...rest] : first);
  };
  const changeSender = (sender: SignatureScheme | undefined): void => {
    const { header, prefix, encoding, algorithm, ...shared } = webhook.value ?? {};
    webhook.onChange({ ...shared, verify: sender });
  };
  const bind = (key: string) => draft.bind<string>("webhook", key);
  return (
    <>
      <Select label="Sender" options={listOptions(SENDERS)} {...verify} onChange={changeSender} />
      {(verify.value === "hmac" || verify.value === "token") && (
        <div className="trigger-fields">
          <TextField
            label="Header"
            placeholder={verify.value === "token" ? "Authorization" : undefined}
            {...bind("header")}
          />
          {verify.value === "hmac" && (
            <>
              <TextField label="Text before the signature" {...bind("prefix")} />
              <Select label="Encoding" options={[["", "hex"], "base64"]} {...bind("encoding")} />
              <Select label="Hash" options={[["", "sha256"], "sha512", "sha1"]} {...bind("algorithm")} />
            </>
          )}
        </div>
      )}
      <div className="trigger-fields">
        <TextField
          label="Name of its secret"
          className="mono"
          spellCheck={false}
          hint="Only a name. Once this is saved, its overview takes the secret and gives the address."
          {...secret}
          value={current}
          onChange={(name = "") => setSecrets(name, ...earlier)}
        />
        <TextField
          label="Name of an earlier secret"
          className="mono"
          spellCheck={false}
          hint="Both are accepted while the sender changes over."
          value={earlier[0]}
          onChange={(name) => setSecrets(current, name, ...earlier.slice(1))}
        />
      </div>
      <Flag draft={draft} path={["webhook", "allow_loops"]} label="The team's own posts start it too" />
    </>
  );
}

export function ChatFields({ draft, settings }: Props & { settings: Settings }): ReactNode {
  return (
    <>
      {settings.chat_channels.length > 0 ? (
        <Select label="Slack app" options={settings.chat_channels} {...draft.bind<string>("chat", "channel")} />
      ) : (
        <Note tone="warning">
          No Slack app is set up. Whoever keeps the project's folder adds one under <code>channels</code> in dept.yaml.
        </Note>
      )}
      <Flag draft={draft} path={["chat", "guests"]} label="Guests and people of other workspaces may start it too" />
    </>
  );
}
