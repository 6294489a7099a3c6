import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useId, useState } from "react";
import { api } from "../api.ts";
import { plural } from "../format.ts";
import { KeyField } from "../keys/key-field.tsx";
import { SOURCES } from "../keys/words.ts";
import { Button } from "../ui/buttons.tsx";
import { Form, TextField } from "../ui/fields.tsx";
import { ErrorNote } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { Options } from "./options.tsx";
import { type Price, PriceFields } from "./price-fields.tsx";
import { type FirstSteps, listOptions, MAKERS, OWN_SERVER, type Provider } from "./providers.ts";

function describeKey(provider: Provider | undefined): ReactNode {
  if (!provider) return "Leave it empty if the server needs none. It is stored encrypted, and never shown again.";
  if (provider.has_key) return `${provider.key} is set already. Leave this empty to keep it.`;
  const keysAt = MAKERS.get(provider.name)?.keysAt;
  return (
    <>
      {keysAt && (
        <>
          Make one at{" "}
          <a href={keysAt} target="_blank" rel="noreferrer">
            {new URL(keysAt).host}
          </a>
          .{" "}
        </>
      )}
      It is stored encrypted, never shown again, and sent only to {provider.host}.
    </>
  );
}

function describeModels(served: string[] | undefined): string {
  if (!served) return "This one is a good start. Write another's name to use that.";
  if (served.length === 1) return "It is the only one that the server has.";
  return served.length > 0
    ? `The server has ${plural(served.length, "model")}. Empty the field to see all.`
    : "Write its name as the server knows it.";
}

interface StepProps {
  onDone(): unknown;
  onCancel?(): void;
}

/** With no `provider`, it asks for a server's address. A server is asked for its models before one is chosen. */
function ProviderForm({
  provider,
  current,
  onDone,
  onCancel,
}: StepProps & { provider?: Provider; current?: string }): ReactNode {
  const [address, setAddress] = useState<string>();
  const [key, setKey] = useState<string>();
  const [model, setModel] = useState(current ?? provider?.model);
  const [price, setPrice] = useState<Price>({});
  const listId = useId();
  const choice = { ...(provider ? { provider: provider.name } : { address: address ?? "" }), key };
  const listing = useMutation({
    mutationFn: () => api("POST /start/models", { body: choice }),
    gcTime: 0,
    onSuccess: ({ models }) => setModel(model ?? models[0]),
  });
  const [unpriced, setUnpriced] = useState<{ typed?: string; model: string }>();
  const needsPrice = unpriced !== undefined && unpriced.typed === model;
  const saving = useMutation({
    mutationFn() {
      const { input = 0, output = 0 } = price.isFree ? {} : price;
      return api("PUT /start/model", {
        body: { ...choice, model: model ?? "", price: needsPrice ? { input, output } : undefined },
      });
    },
    gcTime: 0,
    onSuccess(saved) {
      if (saved.needs_price) return setUnpriced({ typed: model, model: saved.model });
      const source = saved.key?.source ?? "store";
      const overridden = source === "store" ? "" : ` The key is stored, but ${SOURCES[source]} comes first.`;
      toast(`The model is ${saved.model}.${overridden} ${saved.key?.warning ?? ""}`.trim());
      return onDone();
    },
  });
  const isListed = provider?.model !== undefined || listing.isSuccess;
  const request = isListed ? saving : listing;
  return (
    <Form className="stack" onSubmit={() => request.mutate()}>
      {!provider && (
        <TextField
          label="Address"
          required
          spellCheck={false}
          placeholder="http://127.0.0.1:8080/v1"
          hint="As seen from the machine that Dept runs on."
          value={address}
          onChange={(typed) => {
            setAddress(typed);
            listing.reset();
          }}
        />
      )}
      {(!provider || provider.key) && (
        <KeyField
          label="Key"
          required={provider && !provider.has_key}
          hint={describeKey(provider)}
          value={key}
          onChange={setKey}
        />
      )}
      {isListed && (
        <>
          <TextField
            label="Model"
            required
            autoFocus={listing.isSuccess}
            spellCheck={false}
            list={listId}
            hint={describeModels(listing.data?.models)}
            value={model}
            onChange={setModel}
          />
          <datalist id={listId}>
            {listing.data?.models.map((id) => (
              <option key={id} value={id} />
            ))}
          </datalist>
        </>
      )}
      {isListed && needsPrice && <PriceFields model={unpriced.model} price={price} onChange={setPrice} />}
      <ErrorNote error={request.error} />
      <div className="row">
        <Button
          label={isListed ? "Use this model" : "Find its models"}
          type="submit"
          className="primary"
          aria-disabled={request.isPending}
        />
        {onCancel && <Button label="Cancel" onClick={onCancel} />}
      </div>
    </Form>
  );
}

export function ModelStep({ steps, ...props }: StepProps & { steps: FirstSteps }): ReactNode {
  const [, inUse, id] = /^([^/]+)\/(.+)$/.exec(steps.model ?? "") ?? [];
  const [chosen, setChosen] = useState(steps.providers.find(({ name }) => name === inUse)?.name);
  const provider = steps.providers.find(({ name }) => name === chosen);
  return (
    <>
      <Options label="Provider" options={listOptions(steps)} value={chosen} onChange={setChosen} />
      {/* Each has a form of its own, so that one provider's key is never sent to another. */}
      {(provider || chosen === OWN_SERVER) && (
        <ProviderForm key={chosen} provider={provider} current={chosen === inUse ? id : undefined} {...props} />
      )}
    </>
  );
}
