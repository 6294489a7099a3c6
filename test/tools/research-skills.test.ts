import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { check } from "../definitions/formats.ts";
import { researcher } from "./research.ts";

const files = {
  "skills/glaze/SKILL.md":
    "\ufeff---\r\nname: glaze\r\ndescription: Use when: mixing glaze\r\nallowed-tools: Bash\r\n---\r\nSieve it twice.\r\n",
  "skills/glaze/references/recipes.md": "Ash and clay",
  "skills/glaze/scripts/mix.sh": "echo mixed",
  "skills/glaze/photo.png": Buffer.from([0x89, 0, 1]),
  "skills/glaze/.env": "KEY=hidden",
  "skills/pack/skill.md": `---\nname: pack\ndescription: >\n  Packs\n  pots.\n---\n${"Wrap. ".repeat(4000)}`,
  "skills/notes/README.md": "Not a skill",
};

test("skills are listed briefly in the prompt, and loaded when asked for", async () => {
  const { ask, model } = await researcher({ skills: "skills" }, { files });
  const told = await ask(
    "load_skill",
    { name: "glaze" },
    { name: "glaze", file: "./references/recipes.md" },
    { name: "glaze", file: "scripts/mix.sh" },
    { name: "pack", offset: 23_994 },
  );
  const [{ offered, body }] = model.requests;
  expect(offered).toEqual(["load_skill"]);
  expect(body.messages[0].content).toMatch(/\n- glaze: Use when: mixing glaze\n- pack: Packs pots\.\n\n/);
  expect(told[0]).toMatch(/^Sieve it twice\.\n\n.*: photo.png, references\/recipes.md, scripts\/mix.sh\.\]$/);
  expect(told.slice(1)).toEqual(["Ash and clay", "echo mixed", "Wrap."]);
});

test("only a skill's own plain files can be read", async () => {
  const { ask, dir } = await researcher({ skills: "skills" }, { files });
  symlinkSync(join(dir, "dept.yaml"), join(dir, "skills/glaze/link.md"));
  const paths = [".env", "../pack/skill.md", "../../dept.yaml", join(dir, "dept.yaml"), "link.md"];
  const [unknown, binary, ...outside] = await ask(
    "load_skill",
    { name: "glase" },
    ...["photo.png", ...paths].map((file) => ({ name: "glaze", file })),
  );
  expect(unknown).toContain('Did you mean "glaze"?');
  expect(binary).toContain("photo.png is broken");
  expect(outside).toEqual(paths.map(() => expect.stringContaining("The skill has no such file")));
});

test("dept check reports each bad SKILL.md with its line", async () => {
  const skills = {
    bare: "Only text",
    huge: "a".repeat(300_000),
    mute: "---\nname: mute\ndescription:\n---\nText",
    open: "\n---\nname: open\n",
    other: "---\ndescription: Fine\nname: Another\n---\nText",
    Shout: "---\nname: Shout\ndescription: Fine\n---\nText",
    twice: "---\nname: twice\ndescription: One\ndescription: Two\n---\nText",
  };
  const { problems } = await check({
    "agents/a/agent.yaml": "system_prompt: Work.\nmodel: ollama/any\nskills: skills\n",
    ...Object.fromEntries(Object.entries(skills).map(([name, text]) => [`agents/a/skills/${name}/SKILL.md`, text])),
  });
  expect(problems.map(({ severity, message }) => `${severity} ${message.replace("agents/a/skills/", "")}`)).toEqual([
    'warning Shout/SKILL.md:2: "Shout" is not a name that the Agent Skills format allows.',
    "error bare/SKILL.md:1: The file has no front matter.",
    "error huge/SKILL.md:1: The file is larger than 256 KiB.",
    "error mute/SKILL.md:3: The skill has no description.",
    "error open/SKILL.md:2: The front matter is never closed.",
    `warning other/SKILL.md:3: The skill's name is not that of its folder, so it is called "other".`,
    'error twice/SKILL.md:4: The key "description" is repeated.',
  ]);
});

const skill = (name, body = "Text") => `---\nname: ${name}\ndescription: For ${name}\n---\n${body}`;

test("SV13: a skill in a subfolder is listed and loaded", async () => {
  const nested = {
    "skills/craft/clay/wedge/SKILL.md": skill("wedge", "Knead it."),
    "skills/glaze/old/SKILL.md": skill("old"),
  };
  const { ask, model } = await researcher({ skills: "skills" }, { files: { ...files, ...nested } });
  expect(await ask("load_skill", { name: "wedge" })).toEqual(["Knead it."]);
  expect(model.requests[0].body.messages[0].content).toContain("- pack: Packs pots.\n- wedge: For wedge\n\n");
});

test("SV13: a skill that is left out is named, with the remedy for its own cause", async () => {
  const { problems } = await check({
    "agents/a.yaml": "system_prompt: Work.\nmodel: ollama/any\nskills: skills\n",
    "skills/SKILL.md": skill("loose"),
    "skills/huge/SKILL.md": skill("huge", "a".repeat(300_000)),
    "skills/pack/SKILL.md": skill("pack"),
    "skills/more/pack/SKILL.md": skill("pack"),
    "skills/1/2/3/4/5/6/7/SKILL.md": skill("deep"),
  });
  expect(problems.map(({ message, remedy }) => `${message} ${remedy}`)).toEqual([
    expect.stringMatching(/^skills.SKILL.md:1: This skill has no folder/),
    expect.stringMatching(/larger than 256 KiB. Move the details to other files/),
    expect.stringMatching(/^skills.more.pack.SKILL.md:1: Another skill is called "pack"/),
    expect.stringMatching(/only 6 folders deep/),
  ]);
});
