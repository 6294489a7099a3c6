// A strict Stripe on loopback, for the examples. It searches charges by their metadata, and makes and lists refunds.

import { listen, Refusal } from "./listen.mjs";

const KEY = "sk_test_loopback";
const FORM = "application/x-www-form-urlencoded";

function refuse(status, message, more) {
  throw new Refusal(status, { error: { type: "invalid_request_error", message, ...more } });
}

function authorize(authorization = "") {
  const [scheme, value = ""] = authorization.split(" ");
  const key = { Bearer: value, Basic: String(Buffer.from(value, "base64")).split(":")[0] }[scheme];
  if (key !== KEY) refuse(401, key ? "Invalid API Key provided." : "You did not provide an API key.");
}

/** Reads a query or a form, in which `metadata[order]=7` is nested. */
function readParameters(encoded, known) {
  const parameters = { metadata: {} };
  for (const [name, value] of new URLSearchParams(encoded)) {
    const [, key] = /^metadata\[([^[\]]{1,40})\]$/.exec(name) ?? [];
    if (name === "metadata" || !known.includes(key ? "metadata" : name)) {
      refuse(400, `Received unknown parameter: ${name}`, { code: "parameter_unknown", param: name });
    }
    if (key) parameters.metadata[key] = value;
    else parameters[name] = value;
  }
  return parameters;
}

function readInteger(param, value, most = Number.MAX_SAFE_INTEGER) {
  if (/^[1-9]\d*$/.test(value) && Number(value) <= most) return Number(value);
  refuse(400, `Invalid positive integer: ${value}`, { code: "parameter_invalid_integer", param });
}

function takePage(items, { limit = "10" }, after) {
  const rest = items.slice(items.findIndex(({ id }) => id === after) + 1);
  const data = rest.slice(0, readInteger("limit", limit, 100));
  return { has_more: rest.length > data.length, data };
}

/** Each of `charges` is {id, amount, description, metadata}, in cents. `onRefund` hears of each refund that is made. */
export async function startStripe({ charges: given, onRefund = () => {} }) {
  const charges = given.map((charge) => ({ object: "charge", currency: "usd", amount_refunded: 0, ...charge }));
  const refunds = [];
  const answered = new Map();

  const findCharge = (id) =>
    charges.find((charge) => charge.id === id) ??
    refuse(404, `No such charge: '${id}'`, { code: "resource_missing", param: "charge" });

  function searchCharges(parameters) {
    const [, , key, , value] = /^metadata\[(['"])(\w+)\1\]:(['"])([^'"]*)\3$/.exec(parameters.query) ?? [];
    if (!key) refuse(400, "This stand-in takes only a query such as metadata['key']:'value'.", { param: "query" });
    const found = charges.filter(({ metadata }) => metadata[key]?.toLowerCase() === value.toLowerCase());
    const page = takePage(found, parameters, parameters.page);
    return { object: "search_result", ...page, next_page: page.has_more ? page.data.at(-1).id : null };
  }

  function listRefunds(parameters) {
    const charge = parameters.charge && findCharge(parameters.charge).id;
    const found = refunds.filter((refund) => !charge || refund.charge === charge);
    return { object: "list", ...takePage(found, parameters, parameters.starting_after) };
  }

  function createRefund({ charge: id, amount: asked, metadata }) {
    const charge = findCharge(id ?? refuse(400, "Missing required param: charge.", { code: "parameter_missing" }));
    const left = charge.amount - charge.amount_refunded;
    if (left === 0) refuse(400, `Charge ${id} has already been refunded.`, { code: "charge_already_refunded" });
    const amount = asked === undefined ? left : readInteger("amount", asked);
    if (amount > left) refuse(400, "Refund amount is greater than unrefunded amount on charge.", { param: "amount" });
    charge.amount_refunded += amount;
    const made = { id: `re_${refunds.length + 1}`, object: "refund", created: Math.floor(Date.now() / 1000) };
    refunds.unshift({ ...made, charge: id, amount, currency: charge.currency, metadata, status: "succeeded" });
    onRefund(refunds[0]);
    return refunds[0];
  }

  /** A request that is sent again under its Idempotency-Key gets its first answer. */
  function refundOnce({ headers, raw }) {
    if (!headers["content-type"]?.startsWith(FORM)) refuse(400, `Invalid request: the body must be ${FORM}.`);
    const key = headers["idempotency-key"];
    if (key?.length > 255) refuse(400, "An idempotency key may have at most 255 characters.");
    const first = answered.get(key);
    if (first?.raw === raw) return { body: first.body, headers: { "idempotent-replayed": "true" } };
    if (first) refuse(400, "This idempotency key was first used with other parameters.", { type: "idempotency_error" });
    const body = createRefund(readParameters(raw, ["charge", "amount", "metadata"]));
    if (key) answered.set(key, { raw, body });
    return { body };
  }

  const server = await listen((request) => {
    const { method, url, headers } = request;
    authorize(headers.authorization);
    switch (`${method} ${url.pathname}`) {
      case "GET /v1/charges/search":
        return { body: searchCharges(readParameters(url.search, ["query", "limit", "page"])) };
      case "GET /v1/refunds":
        return { body: listRefunds(readParameters(url.search, ["charge", "limit", "starting_after"])) };
      case "POST /v1/refunds":
        return refundOnce(request);
      default:
        refuse(404, `Unrecognized request URL (${method}: ${url.pathname}).`);
    }
  });
  return { ...server, key: KEY };
}
