import { Flag, placeOf, type Section } from "./parts.tsx";
import { SchemaField } from "./schema-field.tsx";

export const answer: Section = {
  title: "Answer",
  about: "Plain text, unless you declare fields. A workflow can branch on those.",
  keys: ["output_schema", "output_optional", "output_files"],
  Fields: ({ draft }) => (
    <>
      <SchemaField draft={draft} at={["output_schema"]} label="Fields of the answer" noun="field" />
      {placeOf(draft.value) === "here" && (
        <div>
          <Flag draft={draft} at={["output_optional"]} label="An empty answer counts as success" />
          <Flag draft={draft} at={["output_files"]} label="It may hand files back beside its answer" />
        </div>
      )}
    </>
  ),
};
