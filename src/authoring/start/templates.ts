/** Each template's department has the template's name. This is a request that its scripted replies fit. */
export const TEMPLATE_REQUESTS = {
  support: "Where is order 1042?",
  pipeline: "Explain why the sky is blue",
  peers: "Sales were 120 in May and 150 in June. Write the update.",
  workflow: "How do I export my notes?",
};

export type Template = keyof typeof TEMPLATE_REQUESTS;

export const TEMPLATES = Object.keys(TEMPLATE_REQUESTS) as Template[];
