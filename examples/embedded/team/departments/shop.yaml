# yaml-language-server: $schema=../../../../schemas/department.json
name: Shop
description: Helps a customer with their orders.
members:
  - {alias: front-desk, agent: front-desk, use_when: A customer writes.}
  - {alias: orders, agent: orders, use_when: The customer asks about an order.}
topology: {pattern: hub-orchestrator, hub: front-desk}
