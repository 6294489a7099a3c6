# The replies are scripted, and stubs answer for the tools: nothing is sent.
run: incident
vars: {env: production}
tools:
  get_metrics: {result: {error_rate: 0.31, release: v42}}
  roll_back: Done.
tests:
  - name: In production, a person agrees to the incident and to the rollback
    input: &alert {service: checkout, alert: Many requests fail.}
    replies: &severe
      triage:
        - &look {calls: [{tool: get_metrics, arguments: {service: checkout}}]}
        - json: {severity: high, release: v42}
      operator:
        - calls: [{tool: roll_back, arguments: {service: checkout, release: v42}}]
        - I rolled v42 back.
      scribe: [Checkout failed on v42.]
    decisions: [{approve: declare}, {approve: roll_back, when: {release: v42}}]
    expect:
      route: [triage, declare, operator, scribe]
      calls: [{tool: roll_back, times: 1}]

  - name: In staging, the rollback needs no approval of its own
    input: *alert
    vars: {env: staging}
    replies: *severe
    decisions: [{approve: declare}]
    expect:
      calls: [{tool: roll_back, times: 1}]

  - name: An incident that is denied becomes a ticket
    input: *alert
    replies: *severe
    decisions: [{deny: declare, reason: It is a load test.}]
    expect: {degraded: true, route: [triage, declare, scribe]}

  - name: A low alert becomes a ticket, and nobody is asked
    input: *alert
    replies:
      triage: [*look, {json: {severity: low, release: v42}}]
      scribe: [A few requests to checkout fail.]
    expect: {route: [triage, scribe], contains: [A few requests]}

  - name: A rollback whose answer is lost is not sent again
    input: *alert
    replies: *severe
    tools: {roll_back: {lost: true}}
    decisions: [{approve: declare}, {approve: roll_back}, {resolve: roll_back, as: done}]
    expect:
      calls: [{tool: roll_back, times: 1}]
