import { TextArea } from "../../ui/fields.tsx";
import { Flag, placeOf, type Section } from "./parts.tsx";

export const prompt: Section = {
  title: "Prompt",
  about: "What the model is told before every task.",
  keys: ["system_prompt", "ask_user"],
  runs: ["here", "program"],
  isBasic: true,
  Fields({ draft }) {
    const { problems, ...bound } = draft.bind<string>("system_prompt");
    // A prompt that nobody has had the chance to write yet is not scolded.
    const isUntouched = draft.isNew && bound.value === undefined;
    const isProgram = placeOf(draft.value) === "program";
    return (
      <>
        <TextArea
          label="Instructions"
          className="instructions"
          placeholder="You settle billing questions. Look the order up before you refund it."
          hint={`${isProgram ? "Optional" : "Required"}. {vars.name} stands for a value from whoever starts the run.`}
          problems={isUntouched ? [] : problems}
          {...bound}
        />
        {!isProgram && (
          <Flag draft={draft} at={["ask_user"]} label="It may ask the user a question, and wait for the answer" />
        )}
      </>
    );
  },
};
