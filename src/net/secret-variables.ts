import { existsSync } from "node:fs";
import { unescape as decode } from "node:querystring";
import type { Env } from "../definitions/providers/providers.ts";
import { encodeLogin, parseProxy, splitLogin } from "./proxy-settings.ts";

export interface FoundSecrets {
  /** Masked wherever they turn up. */
  values: string[];
  /** A secret that could be an ordinary word is masked only with its surroundings, such as `NAME=value`. */
  phrases: string[];
  /** The same secrets, to be masked where they are the value of a field of that name. */
  fields: [name: string, value: string][];
}

const anyWord = (words: string): string => `(?:${words.trim().split(/\s+/).join("|")})`;

/** These end a word too, as in PGPASSWORD and NGROK_AUTHTOKEN. */
const MARK_ENDINGS = anyWord("PASSWORDS? PASSWD PASSPHRASE SECRETS? TOKEN CREDENTIALS?");
const KEY_KINDS = anyWord("API ACCESS PRIVATE SECRET MASTER SIGNING ENCRYPTION LICEN[CS]E ACCOUNT AUTH");
/** As in SMTP_PASS and DBPASS. */
const PASS = `(?<!${anyWord("BY COM SUR OVER UNDER ASK LOW HIGH BAND MULTI")})PASS`;
const STRONG_MARK = new RegExp(`(?:${MARK_ENDINGS}|${KEY_KINDS}_?KEYS?|${PASS}|._PWD?)_`);
/** DB_PASSWORD_PROD is a password as DB_PASSWORD is. */
const VARIANT = anyWord("PROD PRODUCTION LIVE STAGING DEV TEST LOCAL OLD NEW PREVIOUS PRIMARY SECONDARY VALUE");
const LAST_MARK = new RegExp(`${STRONG_MARK.source}(?:${VARIANT}_)*$`);
/** SORT_KEY and AUTH hold no secret as often as they do, so their values must look random. */
const WEAK_MARK = new RegExp(
  `_${anyWord("KEYS? TOKENS AUTH AUTHORIZATION BEARER JWT PAT SALT PEPPER COOKIE")}(?=_)`,
  "g",
);
/** After the mark, these say that the variable is about a secret, and does not hold one. */
const ABOUT = new RegExp(
  `_${anyWord(`FILE PATH DIR SOCK URL URI ENDPOINT HOST DOMAIN REGION NAME ID ARN ENV USER USERNAME EMAIL HEADER PREFIX FIELD
    MODE TYPE METHOD PROVIDER BACKEND STORE MANAGER POLICY FORMAT ALGORITHM VERSION SCOPES? ISSUER AUDIENCE ENABLED REQUIRED
    LIMIT BUDGET COUNT LENGTH SIZE MIN MAX TTL TIMEOUT LIFETIME EXPIRY EXPIRES EXPIRATION ADDRESS SYMBOL SUBJECT PAGE`)}_$`,
);
const AMOUNT = new RegExp(`_${anyWord("MAX MIN LIMIT BUDGET QUOTA COUNT PER")}_`);
const PUBLIC = /_(PUBLIC|PUBLISHABLE)_/;
/** Switches, and the passwords of examples and of containers on a laptop. */
const PLACEHOLDER = new RegExp(
  `^${anyWord(`password postgres postgresql changeme change-me example default required optional enabled disabled undefined
    development production localhost placeholder database username rabbitmq minioadmin`)}$`,
  "i",
);
/** More letters than this are a passphrase or a generated key. */
const PLAIN_WORD = /^(?:[a-z]{1,15}|[A-Z]{1,15})$/;
const SWITCH = /^(true|false|yes|no|on|off|none|null|\d{1,3})$/i;

const URL_START = /^[a-z][a-z\d+.-]*:\/\//i;
const URL_LOGIN = /\b[a-z][a-z\d+.-]{0,30}:\/\/([^\s:/@]*)(?::([^\s/]*))?@/gi;
/** In a query, or in a connection string such as `Server=db;Password=x`. */
const SETTING = /(?:^|[?&;\s])([a-z][\w.-]{0,60})=([^\s&;]+)/gi;

const splitWords = (name: string): string =>
  `_${name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/[^a-z]+/gi, "_")}_`.replace(/__+/g, "_").toUpperCase();

function rateName(name: string): "strong" | "weak" | undefined {
  const words = splitWords(name);
  if (PUBLIC.test(words) || (ABOUT.test(words) && !/_SECRET_ID_$/.test(words))) return undefined;
  if (LAST_MARK.test(words)) return "strong";
  return STRONG_MARK.test(words) || words.search(WEAK_MARK) !== -1 ? "weak" : undefined;
}

export const isSecretName = (name: string): boolean => rateName(name) !== undefined;

/** A name such as customer_id_v2 is made of words, and a generated key is not. */
export function looksRandom(value: string): boolean {
  if (value.length < 12) return false;
  const mixesCases = (word: string): boolean => (word.match(/[a-z][A-Z]/g)?.length ?? 0) * 5 > word.length;
  return value
    .split(/[^a-z\d]+/i)
    .some((word) => word.length >= 8 && (/\d[a-z]|[a-z]\d{4}/i.test(word) || mixesCases(word)));
}

/** Whether ordinary text is unlikely to hold it. */
function isDistinctive(value: string): boolean {
  if (PLACEHOLDER.test(value) || PLAIN_WORD.test(value)) return false;
  return value.length >= 8 || (value.length >= 6 && /[a-z]/i.test(value) && /[^a-z]/i.test(value));
}

const isPath = (value: string): boolean =>
  /^[^?=]*\.(json|pem|key|p12|pfx|crt|txt|ya?ml|ini|conf|sock)$/i.test(value) ||
  (/^(\.{0,2}|[a-z]:)[\\/]/i.test(value) && existsSync(value));

function addNamed(found: FoundSecrets, name: string, value: string): void {
  const rating = rateName(name);
  if (!rating || SWITCH.test(value)) return;
  const isPassword = rating === "strong" && /PASS/i.test(name);
  if (!isPassword && isPath(value)) return;
  // MAX_TOKEN=10000000 is an amount.
  const isAmount = /^\d+$/.test(value) && (value.length < 8 || AMOUNT.test(splitWords(name)));
  if (isAmount && !/PASS|PW/i.test(name)) return;
  if (rating === "weak") {
    if (looksRandom(value) && !URL_START.test(value)) found.values.push(value);
  } else if (isDistinctive(value)) {
    found.values.push(value);
  } else {
    found.phrases.push(...["", '"', "'"].map((quote) => `${name}=${quote}${value}${quote}`));
    found.fields.push([name, value]);
  }
}

/** A proxy's address may have no scheme, and its login is sent in Base64. */
function addProxyLogin(found: FoundSecrets, login: string): void {
  const [, password] = splitLogin(login);
  if (!password) return;
  if (isDistinctive(password)) found.values.push(password, login.slice(login.indexOf(":") + 1));
  found.phrases.push(`${login}@`, `${splitLogin(login).map(encodeURIComponent).join(":")}@`, encodeLogin(login));
}

function addEmbedded(found: FoundSecrets, name: string, value: string): void {
  if (/^https?_proxy$/i.test(name)) addProxyLogin(found, parseProxy(name, value).login ?? "");
  for (const [, user = "", password] of value.matchAll(URL_LOGIN)) {
    if (!password && looksRandom(user)) found.values.push(user);
    else if (password && isDistinctive(password)) found.values.push(password, decode(password));
    else if (password) found.phrases.push(`${user}:${password}@`);
  }
  for (const [, key = "", setting = ""] of value.matchAll(SETTING)) {
    const alias = /^(pwd|sig|signature)$/i.test(key) ? "password" : key;
    for (const form of new Set([setting, decode(setting)])) addNamed(found, alias, form);
  }
  // Whoever knows a webhook's address can post to it.
  const last = /HOOK/i.test(name) ? URL.parse(value)?.pathname.split("/").at(-1) : undefined;
  if (last && looksRandom(last)) found.values.push(last);
}

/** The secrets among these variables: those whose names say so, and passwords inside the values of any. */
export function findSecrets(envs: Env[]): FoundSecrets {
  const found: FoundSecrets = { values: [], phrases: [], fields: [] };
  for (const [name, given] of envs.flatMap((env) => Object.entries(env))) {
    const value = typeof given === "string" ? given.trim() : "";
    // A stored secret goes by a name that no variable can have, and is masked as its slot's.
    if (!value || name.startsWith("[")) continue;
    addNamed(found, name, value);
    addEmbedded(found, name, value);
  }
  return found;
}
