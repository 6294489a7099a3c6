import { parse } from "yaml";

/** One file of each kind, between them using every key that the manual describes. */
export const EXAMPLES = {
  project: `
model: anthropic/claude-sonnet-4-5     # the default; always provider/model
providers:
  lab: {type: openai-compatible, base_url: "http://127.0.0.1:8080/v1", api_key_env: LAB_KEY}
prices:
  lab/small: {input: 1, output: 2}
network:
  allow_private: ["127.0.0.1:9000"]
limits: {max_budget_usd: 2}
max_daily_usd: 50
`,
  agent: `
name: Billing
description: Invoices, charges and refunds.
system_prompt: You settle billing questions. Look the order up before you refund it.
model: openai/gpt-5-mini
fallback_models: [anthropic/claude-haiku-4-5]
max_output_tokens: 4096
must_call: [get_order]
output_schema: {type: object, properties: {refunded: {type: boolean}}, required: [refunded]}
tools:
  - name: refund
    description: Refund an order, fully or in part.
    input_schema:
      type: object
      properties: {order_id: {type: string}, amount: {type: number}}
      required: [order_id, amount]
    action:
      type: http
      method: POST
      url: https://shop.example.com/customers/{vars.customer_id}/orders/{order_id}/refunds
      body_template: {amount: "{amount}"}
      auth_ref: shop
    annotations: {destructiveHint: true}
    approval: human
    max_amount: 200
    requires: [get_order]
  - name: get_order
    input_schema: {type: object, properties: {order_id: {type: string}}}
    action: {type: prompt-template, template: "Order {order_id} is paid."}
    approval: {when: "args.order_id == '7'", expires_secs: 60, on_expiry: fail}
credential_slots:
  - {ref: shop, env: SHOP_TOKEN, allowed_hosts: [shop.example.com], auth_scheme: bearer}
guardrails:
  input: {max_length: 20000, deny: [wire transfer]}
  output: {redact_pii: true, deny: [internal only]}
`,
  department: `
name: Support
members:
  - {alias: coordinator, agent: front-desk}
  - alias: billing
    agent: billing
    role: Settles billing questions
    use_when: invoices, charges, refunds
    not_for: delivery questions
    on_failure: continue
    timeout_secs: 120
    max_turns: 40
    max_budget_usd: 0.25
    deny_tools: []
    require_approval: []
topology: {pattern: hub-orchestrator, hub: coordinator}
limits: {max_budget_usd: 1, max_hops: 12}
guardrails: {output: {redact_pii: true}}
`,
  script: `
delay_ms: 5
replies:
  billing:
    - calls: [{tool: get_order, arguments: {order_id: "1042"}}]
    - [{when: paid, text: It is paid.}, {text: It is not.}]
    - Anything else?
`,
  trigger: `
run: billing
schedule: "0 8 * * MON"
timezone: Europe/Berlin
prompt: Write the report.
`,
  test: `
run: billing
tests:
  - {name: It answers, input: Hi, replies: {billing: [Hello]}, decisions: [{approve: refund}], expect: {output: Hello}}
`,
};

export const example = (kind) => parse(EXAMPLES[kind]);
