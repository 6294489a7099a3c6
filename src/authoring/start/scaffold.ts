import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { getMessage, refuse } from "../../base/errors.ts";

export interface Scaffold {
  created: string[];
  /** Already there, and left as they were. */
  kept: string[];
}
type File = [path: string, text: string];

/** Where the new project keeps its copy of the JSON Schemas, so that editors find them however Dept is installed. */
const SCHEMAS = ".schemas";
const DEFINITION = /\.(ya?ml|json|toml|md)$/i;

// The built command's files all sit in one folder at the package's root. The source is deeper.
const PACKAGE = new URL(import.meta.url.endsWith(".ts") ? "../../../" : "../", import.meta.url);

function readFiles(folder: string, prefix = ""): File[] {
  return readdirSync(new URL(folder, PACKAGE), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory()
      ? readFiles(`${folder}${entry.name}/`, `${prefix}${entry.name}/`)
      : [[prefix + entry.name, readFileSync(new URL(folder + entry.name, PACKAGE), "utf8")]],
  );
}

function readTemplate(template: string | undefined): File[] {
  const written = [...readFiles("templates/shared/"), ...(template ? readFiles(`templates/${template}/`) : [])];
  return [
    // npm leaves .gitignore out of a package, so a template spells a leading dot as "_".
    ...written.map(([file, text]): File => [file.replace(/^_/, "."), text.replace("../../schemas/", `${SCHEMAS}/`)]),
    ...readFiles("schemas/", `${SCHEMAS}/`),
  ];
}

export const listTemplateSlugs = (template: string): string[] =>
  ["agents", "departments"].flatMap((kind) =>
    readFiles(`templates/${template}/${kind}/`).map(([file]) => parse(file).name),
  );

/** A definition in another format holds the name too: writing this one beside it would break the project. */
function findExisting(path: string): string | undefined {
  const { dir, name, base } = parse(path);
  const isRival = (entry: string): boolean =>
    base.endsWith(".yaml") &&
    (DEFINITION.test(entry) ? parse(entry).name === name : entry === name && basename(dir) === "agents");
  return existsSync(dir) ? readdirSync(dir).find((entry) => entry === base || isRival(entry)) : undefined;
}

/** Writes the files that the folder lacks. It never changes one that is there. With no template, it writes no team. */
export function scaffold(dir: string, template?: string): Scaffold {
  const result: Scaffold = { created: [], kept: [] };
  const files = readTemplate(template);
  try {
    for (const [file, text] of files) {
      const path = join(dir, file);
      const holder = findExisting(path);
      if (holder) result.kept.push(file.replace(/[^/]+$/, () => holder));
      else {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, text, { flag: "wx" });
        result.created.push(file);
      }
    }
  } catch (error) {
    refuse(`The project cannot be written (${getMessage(error)}).`, "Choose another folder.");
  }
  return result;
}
