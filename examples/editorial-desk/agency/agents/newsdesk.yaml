description: The paper's editorial desk.
remote:
  card_url: http://127.0.0.1:7420/a2a/desk/.well-known/agent-card.json
  auth_ref: desk
  vars: {section: "{vars.section}"}
credential_slots:
  - {ref: desk, env: DESK_TOKEN, allowed_hosts: ["127.0.0.1:7420"]}
