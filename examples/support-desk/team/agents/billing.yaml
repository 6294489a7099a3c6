# yaml-language-server: $schema=../../../../schemas/agent.json
name: Billing
description: Looks up the customer's charges, and refunds them.
system_prompt: |
  You settle billing questions for a pottery shop. Amounts are in US cents. Find the charge, check it, and refund
  what arrived broken or was charged twice. Finance may change the amount, and their amount is final.
  Report what was really refunded, in dollars.
tools:
  - name: list_charges
    description: List this customer's charges.
    action:
      type: http
      url: http://127.0.0.1:9002/v1/charges/search?limit=100&query=metadata['github_login']:'{vars.customer}'
      auth_ref: stripe
      paging: {next: response.body.next_page, param: page}
      select: 'response.body.data.map(c, {"charge": c.id, "for": c.description, "amount": c.amount})'
  # This fails for another customer's charge. Since `refund` requires it, no such charge can be refunded.
  - name: check_charge
    description: Check that a charge is this customer's, and see how much of it can be refunded.
    input_schema: {type: object, properties: {charge: {type: string}}, required: [charge]}
    action:
      type: http
      url: http://127.0.0.1:9002/v1/charges/search?limit=100&query=metadata['github_login']:'{vars.customer}'
      auth_ref: stripe
      # Only the expressions below read it, and Stripe refuses a parameter that it does not know.
      omit_arguments: [charge]
      paging: none
      succeeds_when: response.body.data.exists(c, c.id == args.charge)
      select: 'response.body.data.filter(c, c.id == args.charge).map(c, {"refundable": c.amount - c.amount_refunded})'
  - name: refund
    description: Refund a charge, fully or in part.
    input_schema:
      type: object
      properties:
        charge: {type: string}
        amount: {type: integer, minimum: 1, description: In US cents.}
      required: [charge, amount]
    action:
      type: http
      method: POST
      url: http://127.0.0.1:9002/v1/refunds
      headers: {Content-Type: application/x-www-form-urlencoded}
      body_template:
        {charge: "{charge}", amount: "{amount}", metadata: {key: "{call.key}", github_login: "{vars.customer}"}}
      auth_ref: stripe
      succeeds_when: response.body.status != "failed"
      select: '{"refunded_cents": response.body.amount, "status": response.body.status}'
    # Stripe honours the Idempotency-Key that Dept sends, so a refund that got no answer can be sent again.
    annotations: {idempotentHint: true}
    requires: [check_charge]
    approval: {when: "total > 5000", by: [finance]}
    max_amount: {per_context: 20000, per_day: 100000}
    confirm:
      tool: list_refunds
      input: {charge: args.charge}
      done_when: result.exists(r, r.key == call.key && r.status != "failed")
  - name: list_refunds
    description: List the refunds that this desk has made of one of this customer's charges.
    input_schema: {type: object, properties: {charge: {type: string}}, required: [charge]}
    action:
      type: http
      url: http://127.0.0.1:9002/v1/refunds?limit=100&charge={charge}
      auth_ref: stripe
      paging: none
      select: >-
        response.body.data.filter(r, has(r.metadata.github_login) && r.metadata.github_login == vars.customer)
          .map(r, {"amount": r.amount, "status": r.status, "key": r.metadata.key})
credential_slots:
  - {ref: stripe, env: STRIPE_KEY, allowed_hosts: ["127.0.0.1:9002"]}
