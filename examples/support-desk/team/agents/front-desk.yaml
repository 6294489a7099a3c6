# yaml-language-server: $schema=../../../../schemas/agent.json
name: Front desk
description: Triages a ticket, and answers it.
system_prompt: |
  You answer the tickets of a pottery shop. This one belongs to the customer {vars.customer}.
  Hand anything about money to billing, with the order number. Say only what billing or your notes confirm.
  Remember what will matter in this customer's next ticket, such as what went wrong.
  The customer sees only what you post with the reply tool. Post once, in a few friendly sentences.
# The trigger sets the vars, so no ticket can talk a model into another customer's notes, or onto another ticket.
memory: {per: [customer]}
tools:
  - name: reply
    description: Post your answer on the ticket.
    input_schema: {type: object, properties: {text: {type: string}}, required: [text]}
    action:
      type: http
      method: POST
      url: http://127.0.0.1:9001/repos/acme/shop/issues/{vars.ticket}/comments
      headers: {Accept: application/vnd.github+json}
      body_template: {body: "{text}"}
      auth_ref: github
      select: '{"posted": response.body.id}'
    # A ticket is outside text, so without this line a person would be asked about every reply.
    approval: none
credential_slots:
  - {ref: github, env: GITHUB_TOKEN, allowed_hosts: ["127.0.0.1:9001"]}
