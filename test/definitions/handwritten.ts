/** Files as people write them, with all that a writer of the format would lose. */
export const HANDWRITTEN = {
  "departments/team.yaml": `# The support team.
# Ask Maria before you change it.
name:   'Support'      # shown to customers
description: >-
  Answers questions about orders,
  and refunds them.

members:
# takes every request
- {alias: desk, agent: a}   # the hub

# money
- alias: billing
  agent: b
  use_when: "invoices, refunds"   # not delivery
  # max_turns: 3

# parcels
- alias: shipping   # was: delivery
  agent: c
  use_when: parcels

# ---- wiring ----

topology:
    pattern: peer-to-peer
    edges: [
      [desk, billing],   # for refunds
      # since May
      [desk, shipping],
    ]
limits: {max_budget_usd: 1.50,   max_hops: 0x10}
# The end.
`,
  "departments/shared.yml": `---
members:
  - &usual
    alias: desk
    agent: a
    use_when: &when always   # for now
    deny_tools: &none []
  - <<: *usual   # the same, but for its name
    alias: billing
  - {alias: shipping, agent: c, use_when: *when, deny_tools: *none}
topology: { pattern: pipeline }
...
`,
  "departments/typed.json": `{
\t"topology": {"pattern": "pipeline"},
\t"members": [
\t\t{"alias": "desk", "agent": "a"},
\t\t{"alias": "billing", "agent": "b"}
\t],

\t"name": "Caf\\u00e9",
\t"limits": {
\t\t"max_budget_usd": 1.50
\t}
}`,
  "departments/tables.toml": `# The support team.

name = 'Support'   # shown to customers
limits = { max_budget_usd = 1.50, max_hops = 1_0 }

# takes every request
[[members]]
alias = "desk"
agent = "a"   # the hub

# money
[[members]]
alias = "billing"
agent = "b"
use_when = "invoices"   # not delivery

# parcels
[[members]]
alias = "shipping"
agent = "c"

[topology]
pattern = "peer-to-peer"
edges = [
  ["desk", "billing"],   # for refunds
  ["desk", "shipping"],
]
`,
  "agents/writer.md": `---
# Writes the replies.
name: "Writer"   # short
tools:
  - name: sign
    description: |
      Signs a reply.
      # Not a comment.
    action: {type: prompt-template, template: 'Yours, the shop'}
---

# Your job

Write replies.

---
Be brief.
`,
};
