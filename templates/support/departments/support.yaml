# yaml-language-server: $schema=../../../schemas/department.json
name: Support
description: Answers customers' questions about their orders.
members:
  - alias: coordinator
    agent: front-desk
  - alias: billing
    agent: billing
    use_when: charges, invoices and refunds
    not_for: where a parcel is
  - alias: shipping
    agent: shipping
    use_when: where a parcel is, and when it will arrive
    not_for: anything about money
topology:
  pattern: hub-orchestrator
  hub: coordinator
limits:
  max_hops: 8
