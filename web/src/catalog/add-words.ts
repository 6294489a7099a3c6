/** The server speaks of the flags of `dept add`, each of which is a field here. */
const FIELDS: [flag: RegExp, field: string][] = [
  [/: --base-url (\S+)/g, " under Base URL, such as $1"],
  [/give --base-url/g, "change Base URL"],
  [/with --base-url/g, "under Base URL"],
  [/add it again with --auth bearer, or header:<name>/g, "go back and choose it under Sign in with"],
  [/(with|for) --auth/g, "under Sign in with"],
  [/--auth/g, "Sign in with"],
  [/give --issuer/g, "give an issuer"],
  [/until you `dept remove` them/g, "until you remove them"],
  [/or use `dept add`/g, "or choose a file from your computer"],
];

export const nameFields = (text: string): string =>
  FIELDS.reduce((all, [flag, field]) => all.replace(flag, field), text);

export const restate = (error: Error | null): Error | null => error && new Error(nameFields(error.message));
