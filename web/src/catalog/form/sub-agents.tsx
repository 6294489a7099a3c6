import { useCatalog } from "../../api.ts";
import { Choices, NumberField } from "../../ui/fields.tsx";
import { bindList, Flag, OtherProblems, type Section } from "./parts.tsx";

const LIMITS = {
  max_concurrent: "At work at once",
  max_iterations: "Replies for each",
  timeout_secs: "Seconds for each",
  max_budget_usd: "USD for all",
};

export const subAgents: Section = {
  title: "Subagents",
  about: "Other agents that it may start in the background.",
  keys: ["sub_agents"],
  runs: ["here"],
  Fields({ draft, name }) {
    const others = (useCatalog().data?.agents ?? []).flatMap(({ slug }) => (slug === name ? [] : [slug]));
    return (
      <>
        <Flag draft={draft} at={["sub_agents", "enabled"]} label="It may start subagents" />
        {draft.value.sub_agents && (
          <>
            <Choices
              label="Which"
              hint="With none ticked, it may start any listed agent but itself."
              options={others}
              {...bindList(draft, "sub_agents", "allowed_agents")}
            />
            <div className="fields">
              {Object.entries(LIMITS).map(([key, label]) => (
                <NumberField key={key} label={label} {...draft.bind<number>("sub_agents", key)} />
              ))}
            </div>
          </>
        )}
        <OtherProblems
          draft={draft}
          at={["sub_agents"]}
          shown={["enabled", "allowed_agents", ...Object.keys(LIMITS)]}
        />
      </>
    );
  },
};
