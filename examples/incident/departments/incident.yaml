description: Rates an alert, then rolls the release back or writes a ticket.
members:
  - {alias: triage, agent: triage}
  - {alias: operator, agent: operator, max_turns: 4}
  - {alias: scribe, agent: scribe}
limits: {max_budget_usd: 0.5, timeout_secs: 300}
orchestration:
  mode: workflow
  input_schema:
    type: object
    properties: {service: {type: string}, alert: {type: string}}
    required: [service, alert]
  steps:
    - {id: rate, member: triage}
    - id: declare
      approve: Declare an incident?
      depends_on: [rate]
      when: steps.rate.output.severity == "high"
      # A denial is then an answer that the guards below can read, and does not fail the run.
      on_failure: continue
    - id: rollback
      member: operator
      depends_on: [declare]
      when: steps.declare.status == "completed"
      input: {service: input.service, release: steps.rate.output.release}
    - id: ticket
      member: scribe
      depends_on: [rate, declare]
      when: steps.declare.status != "completed"
      prompt: Write a ticket for the service's owners.
    - {id: report, member: scribe, depends_on: [rollback], prompt: Write the status note.}
