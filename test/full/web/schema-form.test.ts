import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { z } from "zod";
import { makeFolder } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { expectSound, openPage } from "./browser.ts";

const PUBLISHED = readFileSync("schemas/agent.json", "utf8");

const field = (within, label) => within.getByLabel(label, { exact: true });
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const readDraft = (page) =>
  page.evaluate(() => JSON.parse(Object.entries(localStorage).find(([key]) => key.startsWith("dept.draft/"))[1]).value);

/** The form of an agent, drawn from this schema in place of the published one. */
async function openForm(manifest, schema = JSON.parse(PUBLISHED)) {
  const dir = makeFolder({
    "dept.yaml": {
      model: "ollama/llama3.2",
      people: { maria: {} },
      mcp_servers: { files: { command: "mcp-files" } },
      coding_agents: { coder: { command: "acp-coder" } },
      repositories: { app: { url: "https://git.example.com/app.git" } },
      shared_folders: { handbook: { path: "handbook" } },
    },
    "handbook/rules.md": "# Rules",
    "agents/desk.yaml": manifest,
    "agents/other.yaml": { system_prompt: "You help." },
  });
  const server = await startServer({ dir });
  const page = await openPage(server, "/catalog");
  await page.route("**/assets/agent-*.json", (route) => route.fulfill({ json: schema }));
  await page.getByRole("article", { name: "desk" }).getByRole("link", { name: "desk" }).click();
  await page.getByRole("link", { name: "Edit", exact: true }).click();
  await field(page, "Runs").waitFor();
  return page;
}

/** Such as "tools.action.url". The items of a list have the list's own path. */
function listSchemaKeys(schema, path = []) {
  const variants = [...(schema.anyOf ?? schema.oneOf ?? []), ...(schema.items ? [schema.items] : [])];
  const own = Object.entries(schema.properties ?? {}).flatMap(([key, inner]) => [
    [...path, key].join("."),
    ...listSchemaKeys(inner, [...path, key]),
  ]);
  return [...own, ...variants.flatMap((variant) => listSchemaKeys(variant, path))];
}

/**
 * Runs in the page. Uses every control once and every option of every select, the innermost first, and gives the
 * paths of all the keys that the draft held at any time.
 */
async function useEveryControl() {
  const written = new Set();
  const note = (value, path) => {
    if (path.length > 0) written.add(path.join("."));
    if (Array.isArray(value)) for (const item of value) note(item, path);
    else if (value instanceof Object) for (const [key, inner] of Object.entries(value)) note(inner, [...path, key]);
  };
  // React notices a value only when it is set through the prototype.
  const enter = (element, value, event) => {
    Reflect.set(Object.getPrototypeOf(element), "value", value, element);
    element.dispatchEvent(new Event(event, { bubbles: true }));
  };
  const used = new Set();
  const findUnused = (selector) =>
    [...document.querySelectorAll(`.form-section :is(${selector})`)].filter((element) => !used.has(element));
  for (;;) {
    const [control] = findUnused("input, textarea:not(details details *), button.add");
    const options = findUnused("option:not([value=''], :checked)");
    const option = options.find(({ parentElement }) => parentElement === options.at(-1).parentElement);
    if (!control && !option) return [...written];
    used.add(control ?? option);
    if (!control) {
      used.add(option.parentElement.selectedOptions[0]);
      enter(option.parentElement, option.value, "change");
    } else if (control.matches("button, [type=checkbox]")) control.click();
    else enter(control, "1", "input");
    await new Promise((resolve) => setTimeout(resolve));
    for (const [key, text] of Object.entries(localStorage))
      if (key.startsWith("dept.draft/")) note(JSON.parse(text).value, []);
  }
}

test("every key of the agent's schema can be set in the form", async () => {
  const page = await openForm({ system_prompt: "You help." });
  const written = await page.evaluate(useEveryControl);
  const keys = new Set(listSchemaKeys(JSON.parse(PUBLISHED)));
  expect(keys).toContain("mcp_servers.tools.requires.match");
  // These two change nothing.
  expect([...keys].filter((key) => !written.includes(key))).toEqual(["$schema", "kind"]);
});

test("keys that the form has never heard of get a label, a hint, a control that suits them, and their problems", async () => {
  const schema = JSON.parse(PUBLISHED);
  const extend = (object, shape) =>
    Object.assign(object.properties, z.toJSONSchema(z.strictObject(shape), { target: "draft-7" }).properties);
  const tool = schema.properties.tools.items;
  const names = z.array(z.string());
  extend(schema, {
    memory: z
      .strictObject({ per: names.optional().describe("The vars that keep memories apart.") })
      .describe("Lets it remember."),
    top_k: z
      .int()
      .min(1)
      .describe("Default 40.")
      .meta({ "x-form": { section: { title: "Model" } } }),
  });
  extend(tool.properties.action.oneOf[0], {
    paging: z.union([
      z.strictObject({ by: z.literal("link"), max_pages: z.int().optional() }),
      z.strictObject({ next: z.string(), param: z.string(), max_pages: z.int().optional() }),
    ]),
    select: z.string().describe("CEL over `response`."),
    encoding: z.enum(["json", "form_data"]).describe("Default json."),
  });
  extend(tool, { verify: z.strictObject({ tool: z.string(), input: z.record(z.string(), z.string()).optional() }) });
  extend(tool.properties.approval.anyOf[1], { by: names });
  extend(schema.properties.credential_slots.items, {
    oauth: z.union([z.literal(true), z.string(), z.strictObject({ token_url: z.string(), ports: z.array(z.int()) })]),
  });
  const action = { type: "http", url: "https://shop.example.com/orders" };
  const manifest = {
    system_prompt: "You help.",
    tools: [{ name: "orders", action, approval: "human" }],
    credential_slots: [{ ref: "shop" }],
  };
  const page = await openForm(manifest, schema);

  await press(page, "orders");
  await field(page, "Paging").selectOption("Link");
  await field(page, "Max pages").fill("20");
  await field(page, "Paging").selectOption("With next, param");
  await field(page, "Next").fill("response.body.next");
  await field(page, "Param").fill("cursor");
  await page.getByRole("textbox", { name: "Select", description: "CEL over response." }).fill("response.body");
  expect(await field(page, "Encoding").inputValue()).toBe("json");
  await field(page, "Encoding").selectOption("Form data");
  await field(page, "By").fill("finance\nmaria");
  await field(page, "Verify").check();
  const verify = page.getByRole("group", { name: "Verify" });
  await field(verify, "Tool").fill("refunds");
  await press(verify, "Add to input");
  await field(verify, "Name").fill("charge");
  await field(verify, "Value").fill("args.charge");
  const oauth = page.getByRole("combobox", { name: "Oauth" });
  for (const [choice, value] of [
    ["Yes", true],
    ["Text", ""],
  ]) {
    await oauth.selectOption(choice);
    expect((await readDraft(page)).credential_slots[0].oauth).toBe(value);
  }
  await oauth.selectOption("With token_url, ports");
  await field(page, "Token URL").fill("https://login.example.com/token");
  await field(page, "Ports").fill("80\n443");
  await page.getByRole("heading", { name: "Model", exact: true }).click();
  await page.getByPlaceholder("40").fill("5");
  await page.getByRole("heading", { name: "Memory" }).click();
  await page.getByRole("checkbox", { name: "Memory", description: "Lets it remember." }).check();
  expect((await readDraft(page)).memory).toEqual({});
  await page.getByRole("textbox", { name: "Per", description: /keep memories apart/ }).fill("customer_id");

  // The server has not heard of these keys either, and says so at each.
  await page.getByRole("textbox", { name: "Top k", description: /top_k/ }).waitFor();
  expect(await field(page, "Top k").getAttribute("aria-invalid")).toBe("true");
  await verify.getByText(/"verify"/).scrollIntoViewIfNeeded();
  await expectSound(page, "form-new-keys");
  const paging = { next: "response.body.next", param: "cursor" };
  expect(await readDraft(page)).toEqual({
    system_prompt: "You help.",
    tools: [
      {
        name: "orders",
        action: { ...action, paging, select: "response.body", encoding: "form_data" },
        approval: { by: ["finance", "maria"] },
        verify: { tool: "refunds", input: { charge: "args.charge" } },
      },
    ],
    credential_slots: [{ ref: "shop", oauth: { token_url: "https://login.example.com/token", ports: [80, 443] } }],
    top_k: 5,
    memory: { per: ["customer_id"] },
  });
  await field(page, "Paging").selectOption("Link");
  expect(await field(page, "Max pages").inputValue()).toBe("20");
});

test("paging, select and confirm are set in the form, and a fault in one shows at its field", async () => {
  const url = "https://shop.example.com/refunds";
  const tools = [
    { name: "refunds", action: { type: "http", url } },
    { name: "refund", action: { type: "http", method: "POST", url } },
  ];
  const page = await openForm({ system_prompt: "You help.", tools });

  await press(page, "refunds");
  await field(page, "Paging").selectOption("Read every page");
  await field(page, "Next page by").selectOption("Link");
  await field(page, "Keep only").fill("respons.body");
  await page
    .getByRole("textbox", { name: "Keep only", description: /"respons" is not known/ })
    .scrollIntoViewIfNeeded();
  await expectSound(page, "form-paging");
  await field(page, "Keep only").fill("response.body");
  await press(page, "refund");
  await field(page, "Look up a lost outcome").check();
  await field(page, "Read with").selectOption("refunds");
  await field(page, "Done when").fill("call.key in result");
  await expectSound(page, "form-confirm");

  expect((await readDraft(page)).tools).toEqual([
    { ...tools[0], action: { ...tools[0].action, paging: { by: "link" }, select: "response.body" } },
    { ...tools[1], confirm: { tool: "refunds", done_when: "call.key in result" } },
  ]);
});
