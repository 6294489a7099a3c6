// Writes docs/reference.md from the published JSON Schemas.

/** Each kind's tables: [title, the path of its keys, the page that explains them]. Other maps are spelt out with dots. */
const FILES = {
  project: [
    ["dept.yaml", "", "files.md"],
    ["Limits", "limits", "runs.md#limits"],
    ["MCP server", "mcp_servers.<name>", "mcp-tools.md"],
    ["Coding agent", "coding_agents.<name>", "coding-agents.md"],
    ["Terminal", "terminals.<name>", "workspaces.md#the-terminal"],
    ["Variable", "mcp_servers.<name>.env.<name>", "security.md#programs"],
  ],
  agent: [
    ["Agent", "", "files.md#an-agent"],
    ["Tool", "tools[]", "tools.md"],
    ["Action", "tools[].action", "tools.md#actions"],
    ["Paging", "tools[].action.paging", "services.md#read-a-whole-list"],
    ["Approval", "tools[].approval", "tools.md#approval"],
    ["Amount", "tools[].max_amount", "tools.md#max_amount"],
    ["Credential slot", "credential_slots[]", "tools.md#credentials"],
    ["Rails", "guardrails.input", "tools.md#rails"],
    ["MCP tools", "mcp_servers[]", "mcp-tools.md"],
    ["Workspace", "workspace", "workspaces.md"],
    ["Subagents", "sub_agents", "planners.md#subagents"],
  ],
  department: [
    ["Department", "", "departments.md"],
    ["Member", "members[]", "departments.md"],
    ["Orchestration", "orchestration", "choosing.md"],
    ["Step", "orchestration.steps[]", "workflows.md"],
  ],
  trigger: [
    ["Trigger", "", "triggers.md"],
    ["Webhook", "webhook", "webhooks.md"],
  ],
  script: [
    ["Script", "", "models.md#the-scripted-model"],
    ["Reply", "replies.<name>[]", "models.md#the-scripted-model"],
  ],
  test: [
    ["Test file", "", "testing.md"],
    ["Test", "tests[]", "testing.md"],
    ["Stub", "tools.<name>", "testing.md#stubs"],
    ["Decision", "tests[].decisions[]", "testing.md#people"],
    ["Expectation", "tests[].expect", "testing.md#expectations"],
  ],
};

const INTRODUCTION = `# Reference

Every key of every [file](files.md). \`npm run schemas\` writes this page from the schemas. In a key, \`[]\` stands for each item
of a list, and \`<name>\` for a name that you choose. A required key is so only where its parent is there, and in its own form of that parent.`;

const KINDS = { string: "text", integer: "whole number", number: "number", boolean: "boolean" };
/** Bounds this large only keep a number within what a double or a timer holds. */
const NO_REAL_BOUND = [Number.MAX_SAFE_INTEGER, 2_000_000];

const isSchema = (value) => value?.constructor === Object;
const join = (path, key) => (path ? `${path}.${key}` : key);
const figure = (number) => number.toLocaleString("en-US");
const cell = (text) => text.replaceAll("|", "\\|");
const linkTo = (title) => `[${title}](#${title.toLowerCase().replace(".", "").replace(" ", "-")})`;

/** A schema's alternatives, with references followed. */
function formsOf(schema, root) {
  const target = schema.$ref && root.definitions[schema.$ref.split("/").at(-1)];
  const inner = target ? [target] : schema.properties ? undefined : (schema.anyOf ?? schema.oneOf ?? schema.allOf);
  return inner ? inner.flatMap((form) => formsOf(form, root)) : [schema];
}

/** The maps with fixed keys that a value is or holds, each with its path. */
function mapsIn(schema, root, path) {
  return formsOf(schema, root).flatMap((form) => {
    if (form.properties) return [{ form, path }];
    if (isSchema(form.items)) return mapsIn(form.items, root, `${path}[]`);
    return isSchema(form.additionalProperties) ? mapsIn(form.additionalProperties, root, `${path}.<name>`) : [];
  });
}

function mapsAt(wanted, schema, root, path = "") {
  return mapsIn(schema, root, path).flatMap((map) => {
    if (map.path === wanted) return [map.form];
    if (!wanted.startsWith(map.path)) return [];
    return Object.entries(map.form.properties).flatMap(([key, inner]) =>
      mapsAt(wanted, inner, root, join(map.path, key)),
    );
  });
}

/** A map is known by its keys, so that one which several files share has one table. */
const shapeOf = (form) => Object.keys(form.properties).join();

function typeOf(schema, root, titles) {
  const types = formsOf(schema, root).map((form) => {
    if (form.properties) return titles.has(shapeOf(form)) ? linkTo(titles.get(shapeOf(form))) : "map";
    const values = form.enum ?? ("const" in form && [form.const]);
    if (values) {
      const spellings = values.filter((value) => !values.includes(`${value}`.toUpperCase()) || !/[a-z]/.test(value));
      return spellings.map((value) => `\`${value}\``).join(", ");
    }
    const within = (inner) => {
      const type = typeOf(inner, root, titles);
      if (["map", "any"].includes(type)) return "";
      return type.includes(" or ") ? ` of (${type})` : ` of ${type}`;
    };
    if (Array.isArray(form.items)) return "pair";
    if (form.items) {
      const least = form.minItems > 1 ? `${form.minItems} to` : "up to";
      return `list${within(form.items)}${form.maxItems ? `, ${least} ${figure(form.maxItems)}` : ""}`;
    }
    if (form.type === "object") return `map${within(form.additionalProperties)}`;
    const least = form.minimum ?? (form.type === "integer" ? 1 : 0);
    const isBounded = form.maximum && !NO_REAL_BOUND.includes(form.maximum);
    const range = isBounded ? ` from ${least} to ${figure(form.maximum)}` : least > 1 ? ` from ${least}` : "";
    return `${[form.type]
      .flat()
      .map((type) => KINDS[type] ?? "any")
      .join(" or ")}${range}`;
  });
  return [...new Set(types)].join(" or ");
}

/** A description's last sentence may be "Default 5." or "Default: the project's." */
function rowsOf(form, root, titles, path = "") {
  return Object.entries(form.properties).flatMap(([name, schema]) => {
    if (name === "$schema") return [];
    const key = join(path, name);
    const description = schema.description ?? formsOf(schema, root)[0].description ?? "";
    const [, meaning, fallback] = /^(.*?)(?: ?Default:? (.*)\.)?$/.exec(description);
    if (!meaning)
      throw new Error(`The key ${key} of a ${root.title} file has no meaning.\nGive it one with .describe().`);
    const usual = form.required?.includes(name) ? "**required**" : (fallback ?? "");
    const inner = mapsIn(schema, root, key).filter((map) => !titles.has(shapeOf(map.form)));
    return [
      `| \`${key}\` | ${typeOf(schema, root, titles)} | ${cell(usual)} | ${cell(meaning)} |`,
      ...inner.flatMap((map) => rowsOf(map.form, root, titles, map.path)),
    ];
  });
}

/** `schemas` go by kind. It throws for a key with no description. */
export function referenceOf(schemas) {
  const sections = Object.entries(FILES).flatMap(([kind, tables]) =>
    tables.map(([title, path, page]) => {
      const root = schemas[kind];
      const forms = mapsAt(path, root, root);
      if (forms.length === 0) throw new Error(`A ${kind} file has no ${path}.\nChange its row in FILES.`);
      return { title, path, page, root, forms };
    }),
  );
  const titles = new Map(sections.flatMap(({ title, forms }) => forms.map((form) => [shapeOf(form), title])));
  const parts = sections.map(({ title, path, page, root, forms }) =>
    [
      `${path ? "###" : "##"} ${title}`,
      `${path ? `The keys of \`${path}\`. ` : ""}See [${page.replace(/#.*/, "")}](${page}).`,
      [
        "| Key | Type | Default | Meaning |",
        "|---|---|---|---|",
        ...forms.flatMap((form) => rowsOf(form, root, titles)),
      ].join("\n"),
    ].join("\n\n"),
  );
  return `${[INTRODUCTION, ...parts].join("\n\n")}\n`;
}
