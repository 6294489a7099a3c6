import fc from "fast-check";
import { expect, test } from "vitest";
import { rewriteFile } from "../../src/authoring/rewrite/text.ts";
import { parseSource } from "../../src/definitions/parse/read-source.ts";
import { EXAMPLES, example } from "./examples.ts";
import { WRITERS } from "./formats.ts";
import { HANDWRITTEN } from "./handwritten.ts";

const [YAML, SHARED, JSON_FILE, TOML, MARKDOWN] = Object.keys(HANDWRITTEN);

const contentsOf = async (file, text) => JSON.parse(JSON.stringify((await parseSource(file, text)).value));

async function after(file, change, text = HANDWRITTEN[file]) {
  const value = await contentsOf(file, text);
  change(value);
  return rewriteFile(file, text, value);
}

const set = (path, to) => (value) => {
  const keys = path.split(".");
  const parent = keys.slice(0, -1).reduce((inner, key) => inner[key], value);
  if (to === undefined) delete parent[keys.at(-1)];
  else parent[keys.at(-1)] = to;
};

test.each([
  [YAML, "name", "Help", "'Support'", "'Help'"],
  [YAML, "members.1.use_when", "money", '"invoices, refunds"', '"money"'],
  [YAML, "members.2.alias", "parcels", "alias: shipping", "alias: parcels"],
  [YAML, "members.0.role", "Hi, there", "agent: a}", 'agent: a, role: "Hi, there"}'],
  [YAML, "members.2.max_turns", 4, "use_when: parcels\n", "use_when: parcels\n  max_turns: 4\n"],
  [YAML, "members.2.use_when", "a\nb", "use_when: parcels", "use_when: |-\n      a\n      b"],
  [YAML, "members.3", { alias: "x", agent: "a" }, "when: parcels\n", "when: parcels\n\n- alias: x\n  agent: a\n"],
  [YAML, "limits.max_hops", 3, "0x10", "3"],
  [YAML, "topology.edges.2", ["b", "c"], "shipping],\n", "shipping],\n      [b, c],\n"],
  [YAML, "limits", undefined, /limits.*\n/, ""],
  [YAML, "description", "Answers.", /Answers q.*\n.*/, "Answers."],
  [SHARED, "members.1.agent", "b", "    alias: billing\n", "    alias: billing\n    agent: b\n"],
  [SHARED, "members.2.use_when", "never", "*when", "never"],
  [SHARED, "members.0.alias", "front", "alias: desk", "alias: front"],
  [JSON_FILE, "limits.max_hops", 3, "1.50", '1.50,\n\t\t"max_hops": 3'],
  [JSON_FILE, "members.2", { alias: "x", agent: "c" }, '"b"}', '"b"},\n\t\t{"alias": "x", "agent": "c"}'],
  [TOML, "members.1.use_when", "money", '"invoices"', '"money"'],
  [TOML, "name", "Help", "'Support'", "'Help'"],
  [MARKDOWN, "name", "Author", '"Writer"', '"Author"'],
  [MARKDOWN, "system_prompt", "Pay $& $1.\r\n", /# Your job.*brief\./s, "Pay $& $1."],
])("in %s, a change of %s changes nothing else", async (file, path, to, old, now) => {
  expect(await after(file, set(path, to))).toBe(HANDWRITTEN[file].replace(old, () => now));
});

test.each([YAML, TOML])("in %s, comments follow members that are moved, renamed or removed", async (file) => {
  const paragraphs = HANDWRITTEN[file].replace("members:\n", "\n").split("\n\n");
  const [desk, billing, shipping] = ["# takes", "# money", "# parcels"].map((comment) =>
    paragraphs.find((one) => one.includes(comment)).trim(),
  );
  const expectMembers = async (change, ...members) =>
    expect(await after(file, change)).toBe(
      HANDWRITTEN[file].replace([desk, billing, shipping].join("\n\n"), members.join("\n\n")),
    );
  await expectMembers(({ members }) => members.reverse(), shipping, billing, desk);
  await expectMembers(({ members }) => members.shift(), billing, shipping);
  await expectMembers(({ members }) => members.splice(1, 1), desk, shipping);
  const renameAndRemove = ({ members }) => members.splice(0, 2, { ...members[1], alias: "cash" });
  await expectMembers(renameAndRemove, billing.replace("billing", "cash"), shipping);
});

const commentsIn = (text) => text.match(/#.*/g).sort();

test.each([YAML, TOML])("PR27: in %s, a member whose every value changes keeps its comments", async (file) => {
  const changed = await after(file, set("members.0", { alias: "front", agent: "z" }));
  expect(changed).toBe(HANDWRITTEN[file].replace(/(alias\W+)desk(\W+agent\W+)a/, "$1front$2z"));
  const shifted = await after(file, ({ members }) => {
    members.splice(0, 1, { alias: "new", agent: "n" }, members[0]);
    Object.assign(members[3], { alias: "post", agent: "z" });
  });
  expect(shifted).toMatch(/# parcels\n.*\s*alias\W+post/);
  expect(commentsIn(shifted)).toEqual(commentsIn(HANDWRITTEN[file]));
});

test.each([YAML, TOML])("PR27: in %s, comments follow renamed members into any order", async (file) => {
  const heads = { desk: "# takes every request", billing: "# money", shipping: "# parcels" };
  const { members, ...rest } = await contentsOf(file, HANDWRITTEN[file]);
  const shuffles = fc.shuffledSubarray(members, { minLength: 3 });
  const property = fc.asyncProperty(shuffles, fc.subarray(Object.keys(heads)), async (order, changed) => {
    const rename = (alias) => (changed.includes(alias) ? `new-${alias}` : alias);
    const edit = (member) =>
      changed.includes(member.alias) ? { ...member, alias: rename(member.alias), agent: "z" } : member;
    const renamed = changed.map((from) => ({ key: "alias", from, to: rename(from) }));
    const text = await rewriteFile(file, HANDWRITTEN[file], { ...rest, members: order.map(edit) }, renamed);
    expect(commentsIn(text)).toEqual(commentsIn(HANDWRITTEN[file]));
    for (const [alias, head] of Object.entries(heads))
      expect(text).toMatch(new RegExp(`${head}\\n(.*\\n)??.*alias\\W+${rename(alias)}`));
  });
  await fc.assert(property, { seed: Number(process.env.SEED ?? 5), numRuns: 40 });
});

test.each([YAML, TOML])("PR27: in %s, a new member does not get the comments of one that was removed", async (file) => {
  const value = await contentsOf(file, HANDWRITTEN[file]);
  const [desk, billing, shipping] = value.members;
  const legal = { alias: "legal", agent: "d" };
  expect(await rewriteFile(file, HANDWRITTEN[file], { ...value, members: [desk, shipping, legal] })).not.toContain(
    "# money",
  );
  const removal = [{ key: "alias", from: "shipping", to: null }];
  const text = await rewriteFile(file, HANDWRITTEN[file], { ...value, members: [desk, billing, legal] }, removal);
  expect(text).not.toContain("# parcels");
});

test("comments follow their items between brackets, and one that stands apart outlasts what is below it", async () => {
  expect(await after(YAML, ({ topology }) => topology.edges.reverse())).toContain(
    "[\n      # since May\n      [desk, shipping],\n      [desk, billing],   # for refunds\n    ]",
  );
  expect(await after(YAML, set("topology"))).toContain("parcels\n\n# ---- wiring ----\n\nlimits:");
});

test("a change to an anchored value does not reach its other uses, which share all that they still can", async () => {
  expect(await after(SHARED, set("members.0.use_when", "seldom"))).toBe(
    HANDWRITTEN[SHARED]
      .replace("&when always", "&when seldom")
      .replace("alias: billing\n", "alias: billing\n    use_when: always\n")
      .replace("*when", "always"),
  );
  expect(await after(SHARED, ({ members }) => members.shift())).not.toMatch(/[*&]/);
});

test("a member that outgrows its line becomes a block", async () => {
  const long = "word ".repeat(25).trim();
  expect(await after(YAML, set("members.0.use_when", long))).toContain(
    `# takes every request\n- alias: desk   # the hub\n  agent: a\n  use_when: ${long}\n\n`,
  );
});

test("a file that does not parse, and a value that its format lacks, are refused", async () => {
  await expect(rewriteFile(YAML, "a: [", { a: 1 })).rejects.toThrow("cannot be read as it stands");
  await expect(after(TOML, set("name", null))).rejects.toThrow("cannot be written");
});

const AWKWARD = [
  "",
  " ",
  "a: b",
  "a #b",
  "- a",
  "x, y",
  "{a}",
  "*a",
  "true",
  "1.0",
  "null",
  "---",
  "a\nb\n",
  "a\n\n",
  " a\nb",
];
const words = fc.oneof(
  fc.constantFrom(...AWKWARD, "a\n---\nb", "<<", "it's", '"', "\\", "a\r\nb", "\t", "$&", "desk", "word ".repeat(40)),
  fc.string({ unit: "grapheme" }),
  fc.string({ unit: fc.constantFrom(..." \n\t#:-|>'\"a,[{") }),
);
const keys = fc.oneof(fc.constantFrom("alias", "agent", "name", "role", "limits", "constructor", "a.b", "7"), words);
const { value: values } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    words,
    fc.oneof(fc.integer(), fc.boolean(), fc.constantFrom(0.25, 1e-7, null)),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(keys, tie("value"), { maxKeys: 3, noNullPrototype: true }),
  ),
}));
const edits = fc.record({
  verb: fc.constantFrom("set", "add", "remove", "move"),
  places: fc.tuple(fc.nat(), fc.nat(), fc.nat()),
  key: keys,
  value: values,
});

const holders = (value) => (value instanceof Object ? [value, ...Object.values(value).flatMap(holders)] : []);

function apply(root, { verb, places: [which, from, to], key, value: given }) {
  const pick = (items, at) => items[at % items.length];
  const [holder, value] = [pick(holders(root), which), structuredClone(given)];
  const at = pick(Object.keys(holder), from);
  if (verb === "set" && at !== undefined) holder[at] = value;
  else if (!Array.isArray(holder)) verb === "remove" ? delete holder[at] : Object.assign(holder, { [key]: value });
  else {
    const items = verb === "add" ? [value] : holder.splice(Number(at), 1);
    if (verb !== "remove") holder.splice(to % (holder.length + 1), 0, ...items);
  }
}

test.each([
  ...Object.entries(HANDWRITTEN),
  ["new.yaml", ""],
  ["manual.yaml", EXAMPLES.agent],
  ...Object.entries(WRITERS).map(([format, write]) => [`printed.${format}`, write(example("agent"))]),
])("after any edits, one save upon another, %s reads back as what was sent", async (file, original) => {
  const property = fc.asyncProperty(
    fc.array(fc.array(edits, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 }),
    async (saves) => {
      let text = original;
      for (const save of saves) {
        const value = (await contentsOf(file, text)) ?? {};
        for (const edit of save) apply(value, edit);
        // TOML has no null, and the body of a Markdown file has no blank ends.
        if (file.endsWith(".toml")) fc.pre(!holders(value).flatMap(Object.values).includes(null));
        if (file.endsWith(".md") && typeof value.system_prompt === "string")
          value.system_prompt = value.system_prompt.trim().replaceAll("\r", "");
        text = await rewriteFile(file, text, value);
        expect(await contentsOf(file, text)).toEqual(value);
      }
    },
  );
  await fc.assert(property, { seed: Number(process.env.SEED ?? 5), numRuns: Number(process.env.RUNS ?? 50) });
});
