import { expect, test } from "vitest";
import { loadCatalog } from "../../rig/catalog.ts";
import { runCli } from "../../rig/cli.ts";
import { makeFolder } from "../../rig/project.ts";

// Nothing here is run, so no host is dialled.
const slot = { ref: "key", env: "FAR_TOKEN", allowed_hosts: ["far.example.com"] };
const far = { remote: { card_url: "https://far.example.com/card.json", auth_ref: "key" }, credential_slots: [slot] };
const at = (card_url) => ({ remote: { card_url, auth_ref: "key" } });

test.each([
  [{ system_prompt: "Hi" }, /A remote agent has no "system_prompt"/],
  [{ model: "openai/gpt-5" }, /A remote agent has no "model"/],
  [{ tools: [] }, /A remote agent has no "tools"/],
  [{ sub_agents: { enabled: false } }, /A remote agent has no "sub_agents"/],
  [at("https://other.example.com/card.json"), /does not cover the host other.example.com/],
  [at("http://far.example.com/card.json"), /plain http/],
  [at("far.example.com"), /not a plain http or https URL/],
  [at("https://far.example.com/{vars.name}"), /takes no placeholders/],
  [{ remote: { ...far.remote, vars: { shop: "{shop}" } } }, /\{shop\} is not a var/],
  [{ credential_slots: [] }, /no credential slot "key" in this file/],
  [{ remote: undefined }, /"system_prompt" is missing/],
])("a remote agent with %j is refused at load, with a remedy", async (change, message) => {
  const lender = { system_prompt: "Hi", credential_slots: [slot] };
  const dir = makeFolder({ "agents/far.yaml": { ...far, ...change }, "agents/lender.yaml": lender });
  const { problems } = await loadCatalog({ dir, env: {} });
  const remedy = expect.stringMatching(/\w/);
  expect(problems).toMatchObject([{ file: "agents/far.yaml", message: expect.stringMatching(message), remedy }]);
});

test("the pre-flight report needs no model, and shows the host, the key and what Dept cannot bound", async () => {
  const dir = makeFolder({ "agents/far.yaml": far });
  const { stdout, stderr } = await runCli(dir, ["check", "far"]);
  expect(stdout).toMatch(/Hosts: +far.example.com\n +Keys: +FAR_TOKEN \(MISSING\)/);
  expect(stdout).toContain("Dept cannot bound what far spends or does");
  expect(stdout + stderr).not.toContain("No model is set");
});
