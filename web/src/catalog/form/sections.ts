import { answer } from "./answer.tsx";
import { coding } from "./coding.tsx";
import { credentials } from "./credentials.tsx";
import { guardrails } from "./guardrails.tsx";
import { identity } from "./identity.tsx";
import { mcp } from "./mcp.tsx";
import { models } from "./models.tsx";
import type { Section } from "./parts.tsx";
import { prompt } from "./prompt.tsx";
import { remote } from "./remote.tsx";
import { research } from "./research.tsx";
import { subAgents } from "./sub-agents.tsx";
import { tools } from "./tools.tsx";
import { workspace } from "./workspace.tsx";

/** The form, from top to bottom. A key that no section lists is kept as it is. */
export const SECTIONS: Section[] = [
  identity,
  prompt,
  remote,
  coding,
  tools,
  mcp,
  research,
  workspace,
  credentials,
  models,
  answer,
  guardrails,
  subAgents,
];
