# yaml-language-server: $schema=../../../../schemas/department.json
name: Support
description: Answers a shop's tickets.
members:
  - {alias: desk, agent: front-desk}
  - {alias: billing, agent: billing, use_when: charges and refunds, not_for: anything that is not about money}
topology: {pattern: hub-orchestrator, hub: desk}
limits: {max_budget_usd: 1, max_hops: 6}
