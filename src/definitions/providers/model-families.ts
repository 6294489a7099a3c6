// What a model's name says of it, whoever serves it. A model that is not listed is found out by its first reply.

const THINKS =
  /(^|[/.])(o\d|gpt-([5-9]|oss))(?!-chat)|gemini-(2\.5|[3-9])|claude-[a-z]+-[5-9]|grok-(3-mini|[4-9])|deepseek-(r\d|reasoner|v[4-9])|qwq|qwen-?3|magistral|glm-(4\.[5-9]|[5-9])|kimi-k(2\.|[3-9])|minimax-m|thinking|reasoning/i;
const STARTS_IN_THOUGHT = /deepseek-r\d|qwq|qwen.*thinking/i;

/** It reasons before it answers, with no setting. */
export const thinksByDefault = (model: string): boolean => THINKS.test(model);

/** Its chat template opens the `<think>` tag for it, so a server that does not parse reasoning sends only the closing one. */
export const startsInThought = (model: string): boolean => STARTS_IN_THOUGHT.test(model);
