// What every contender is asked, and what the scripted model says.

export const CHUNKS = 50;
export const HUB = "coordinator";
export const SPECIALISTS = ["billing", "shipping", "returns"];
export const STAGES = ["intake", "draft", "review"];
export const CLERK = "archive";
export const TURNS = 200;

export const promptOf = (desk) => `You are the ${desk} desk of a shop.`;
export const purposeOf = (desk) => `Questions about ${desk}`;
export const questionOf = (order) => `Where is order ${order}, and why was I charged twice?`;

/** A reply names its desk and its order, so one that reaches the wrong run is noticed. */
export const chunksOf = (desk, order) => [desk, ` order ${order}`, ...Array(CHUNKS - 2).fill(" word")];
export const replyOf = (desk, order) => chunksOf(desk, order).join("");

/** The loop's tool gives 2 KB for each page. */
export const pageOf = (page) => `Page ${page}: ${"0123456789abcde ".repeat(128)}`;
