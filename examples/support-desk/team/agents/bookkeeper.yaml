# yaml-language-server: $schema=../../../../schemas/agent.json
name: Bookkeeper
description: Tells the staff what any customer has paid. It can only read.
system_prompt: You tell a shop's staff what a customer has paid and been refunded. Stripe counts in US cents. Answer in dollars.
tools:
  - name: find_charges
    description: List a customer's charges.
    input_schema:
      type: object
      properties:
        login: {type: string, pattern: "^[A-Za-z0-9-]+$", description: The customer's name on GitHub.}
      required: [login]
    action:
      type: http
      url: http://127.0.0.1:9002/v1/charges/search?limit=100&query=metadata['github_login']:'{login}'
      auth_ref: stripe
      paging: {next: response.body.next_page, param: page}
      select: 'response.body.data.map(c, {"for": c.description, "paid": c.amount, "refunded": c.amount_refunded})'
credential_slots:
  - {ref: stripe, env: STRIPE_KEY, allowed_hosts: ["127.0.0.1:9002"]}
