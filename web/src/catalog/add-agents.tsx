import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ApiChoice } from "../../../src/authoring/importing/candidate.ts";
import type { ApiListing } from "../../../src/authoring/importing/openapi/listing.ts";
import { formatSize, MAX_DOCUMENT_BYTES } from "../../../src/base/input-limits.ts";
import { api } from "../api.ts";
import { plural } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog, FormDialog } from "../ui/dialog.tsx";
import { Field, TextField } from "../ui/fields.tsx";
import { ErrorNote, Loading } from "../ui/states.tsx";
import { ApiAccess } from "./add-api-access.tsx";
import { OperationList } from "./add-operations.tsx";
import { type Asked, Review, type ReviewProps } from "./add-review.tsx";
import { restate } from "./add-words.ts";

const scrollIntoView = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: "nearest" });

/** The choice is kept here, so that it is still there on coming back from the review. */
function AddApi({
  asked,
  listing,
  isUpdate,
  onBack,
  onClose,
}: Omit<ReviewProps, "previewed"> & { listing: ApiListing }): ReactNode {
  const [choice, setChoice] = useState<ApiChoice>(listing.earlier ?? {});
  const [slug, setSlug] = useState(listing.slug);
  const preview = useMutation({ mutationFn: (body: Asked) => api("POST /catalog/preview", { body }) });
  if (preview.isSuccess) {
    return (
      <Review
        asked={preview.variables}
        previewed={preview.data}
        isUpdate={isUpdate || listing.earlier !== undefined}
        onBack={preview.reset}
        onClose={onClose}
      />
    );
  }
  const { only = [], base_url = "", auth = [], issuer = "", scopes = [] } = choice;
  const submit = (): void =>
    preview.mutate({
      source: asked.source,
      text: asked.text,
      as: slug?.trim() || undefined,
      only,
      base_url,
      auth,
      issuer,
      scopes: scopes.filter(Boolean),
    });
  const actions = (
    <>
      <Button label="Back" onClick={onBack} />
      <Button
        label={`Preview ${plural(only.length, "operation")}`}
        className="primary"
        disabled={only.length === 0 || preview.isPending}
        onClick={submit}
      />
    </>
  );
  return (
    <Dialog title={listing.title || "Choose operations"} isWide onClose={onClose} actions={actions}>
      {preview.error && (
        <div ref={scrollIntoView}>
          <ErrorNote error={restate(preview.error)} />
        </div>
      )}
      <ApiAccess listing={listing} choice={choice} onChange={setChoice}>
        <TextField label="Slug" spellCheck={false} value={slug} onChange={setSlug} />
      </ApiAccess>
      <OperationList
        operations={listing.operations}
        chosen={only}
        onChange={(ids) => setChoice({ ...choice, only: ids })}
      />
    </Dialog>
  );
}

async function readUpload(file: File): Promise<Pick<Asked, "source" | "text">> {
  if (file.size > MAX_DOCUMENT_BYTES)
    throw new Error(`${file.name} is larger than ${formatSize(MAX_DOCUMENT_BYTES)}.\nAdd a part of it.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  // PowerShell saves a download as UTF-16.
  const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
  if (text.includes("\0")) throw new Error(`${file.name} is not a text file.\nIf it is an archive, unpack it first.`);
  return { source: file.name, text };
}

export function AddAgents({ given, onClose }: { given?: Asked; onClose(): void }): ReactNode {
  const [source, setSource] = useState(given?.source);
  const [file, setFile] = useState<File>();
  const [as, setAs] = useState(given?.as);
  const preview = useMutation({
    async mutationFn() {
      const from = file ? await readUpload(file) : { source: source?.trim() ?? "" };
      const asked: Asked = { ...from, as: as?.trim() || undefined, path: given?.path };
      return { asked, previewed: await api("POST /catalog/preview", { body: asked }) };
    },
  });
  if (preview.isSuccess) {
    const { asked, previewed } = preview.data;
    const props = { asked, isUpdate: given !== undefined, onBack: preview.reset, onClose };
    return previewed.api ? <AddApi {...props} listing={previewed.api} /> : <Review {...props} previewed={previewed} />;
  }
  const title = given ? "Update from its source" : "Add from a source";
  const request = { isPending: preview.isPending, error: restate(preview.error) };
  return (
    <FormDialog title={title} confirm="Preview" request={request} onSubmit={preview.mutate} onClose={onClose}>
      <p className="muted">Nothing is added until you have seen it.</p>
      <TextField
        label="Source"
        required={!file}
        spellCheck={false}
        placeholder={file ? file.name : "https://"}
        hint="The URL of an OpenAPI description, a git repository or an A2A card, or a path on the server."
        value={source}
        onChange={(typed) => {
          setSource(typed);
          setFile(undefined);
        }}
      />
      <Field
        label="Or a file from your computer"
        hint="An OpenAPI description, an agent's manifest, or an agent in Markdown."
      >
        {(control) => (
          <input
            {...control}
            type="file"
            className="source-file"
            accept=".json,.yaml,.yml,.md,.toml"
            ref={(input) => void (input && !file && Object.assign(input, { value: "" }))}
            onChange={({ target }) => {
              setFile(target.files?.[0]);
              setSource(undefined);
            }}
          />
        )}
      </Field>
      <TextField
        label="Slug"
        spellCheck={false}
        placeholder="Its own"
        hint="To give a single agent, or an API, another name."
        value={as}
        onChange={setAs}
      />
      {preview.isPending && <Loading />}
    </FormDialog>
  );
}
