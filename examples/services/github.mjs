// A strict GitHub on loopback, for the examples. Its one repository lists pull requests in pages, takes comments on
// issues, and sends a signed webhook for each new issue and comment.

import { createHmac, randomUUID } from "node:crypto";
import { listen, Refusal } from "./listen.mjs";

const TOKEN = "github_pat_loopback";
const HOOK_SECRET = "loopback-webhook-secret";
const REPOSITORY = "acme/shop";
/** The account that the token belongs to. */
const BOT = { login: "acme-support", type: "User" };

function refuse(status, message) {
  throw new Refusal(status, { message, status: String(status) });
}

function authorize(headers) {
  if (!headers["user-agent"]) refuse(403, "Please make sure your request has a User-Agent header.");
  // A private repository does not show that it exists.
  if (!headers.authorization) refuse(404, "Not Found");
  if (![`Bearer ${TOKEN}`, `token ${TOKEN}`].includes(headers.authorization)) refuse(401, "Bad credentials");
}

function readComment(raw) {
  let comment;
  try {
    comment = JSON.parse(raw);
  } catch {
    refuse(400, "Problems parsing JSON");
  }
  const isValid = typeof comment?.body === "string" && comment.body.trim() && comment.body.length <= 65_536;
  return isValid ? comment.body : refuse(422, "Validation Failed");
}

function takePage(items, url) {
  const size = Math.min(Number(url.searchParams.get("per_page")) || 30, 100);
  const page = Number(url.searchParams.get("page")) || 1;
  const last = Math.ceil(items.length / size);
  const pages = { ...(page > 1 && { prev: page - 1, first: 1 }), ...(page < last && { next: page + 1, last }) };
  const links = Object.entries(pages).map(([rel, number]) => {
    const target = new URL(url);
    target.searchParams.set("page", number);
    return `<${target}>; rel="${rel}"`;
  });
  return { body: items.slice((page - 1) * size, page * size), headers: links[0] && { link: links.join(", ") } };
}

function listPulls(pulls, url) {
  const { state = "open", sort = "created", direction } = Object.fromEntries(url.searchParams);
  const field = sort === "updated" ? "updated_at" : "created_at";
  const found = pulls.filter((pull) => state === "all" || pull.state === state);
  found.sort((one, other) => one[field].localeCompare(other[field]));
  const isDescending = direction ? direction === "desc" : sort === "created";
  return takePage(isDescending ? found.reverse() : found, url);
}

/**
 * `onRequest` hears of each call of the API, `onComment` of each comment, and `onDelivery` of each webhook that has been
 * answered. Webhooks go to the URL given to `deliverTo`.
 */
export async function startGitHub({ pulls = [], onRequest, onComment, onDelivery } = {}) {
  const issues = [];
  const comments = [];
  let hookUrl;

  async function send(delivery) {
    const body = JSON.stringify(delivery.payload);
    const headers = {
      "content-type": "application/json",
      "user-agent": "GitHub-Hookshot/loopback",
      "x-github-event": delivery.event,
      "x-github-delivery": delivery.id,
      "x-hub-signature-256": `sha256=${createHmac("sha256", HOOK_SECRET).update(body).digest("hex")}`,
    };
    // GitHub waits ten seconds, and does not try again.
    const answer = await fetch(hookUrl, { method: "POST", headers, body, signal: AbortSignal.timeout(10_000) })
      .then(async (response) => ({ status: response.status, answer: await response.text() }))
      .catch(({ message }) => ({ answer: message }));
    const sent = { ...delivery, status: undefined, ...answer };
    onDelivery?.(sent);
    return sent;
  }

  const deliver = (event, payload) =>
    hookUrl && send({ id: randomUUID(), event, payload: { ...payload, repository: { full_name: REPOSITORY } } });

  function addComment(issue, body) {
    const comment = { id: comments.length + 1, user: BOT, body, created_at: new Date().toISOString() };
    comments.push({ issue, comment });
    onComment?.(issue, comment);
    deliver("issue_comment", { action: "created", issue, comment, sender: BOT });
    return { status: 201, body: comment };
  }

  const server = await listen(({ method, url, headers, raw }) => {
    onRequest?.(method, url);
    authorize(headers);
    if (method === "GET" && url.pathname === `/repos/${REPOSITORY}/pulls`) return listPulls(pulls, url);
    const issue = issues.find(({ number }) => url.pathname === `/repos/${REPOSITORY}/issues/${number}/comments`);
    if (issue && method === "POST") return addComment(issue, readComment(raw));
    if (!issue || method !== "GET") refuse(404, "Not Found");
    return takePage(
      comments.flatMap((one) => (one.issue === issue ? one.comment : [])),
      url,
    );
  });

  return {
    ...server,
    token: TOKEN,
    hookSecret: HOOK_SECRET,
    deliverTo(url) {
      hookUrl = url;
    },
    /** Gives the webhook's delivery, which `redeliver` sends again. */
    openIssue(login, title, body) {
      const user = { login, type: "User" };
      issues.push({ number: issues.length + 1, state: "open", title, body, user });
      return deliver("issues", { action: "opened", issue: issues.at(-1), sender: user });
    },
    redeliver: send,
  };
}
