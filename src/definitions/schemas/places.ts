// An agent that Dept's own loop does not run may have only some of a manifest's keys.

const ANYWHERE = ["$schema", "kind", "name", "description", "credential_slots", "guardrails", "output_schema"];

export const REMOTE_KEYS = [...ANYWHERE, "remote", "approval"];
export const CODING_KEYS = [...ANYWHERE, "coding_agent", "approval", "system_prompt", "workspace", "output_optional"];
