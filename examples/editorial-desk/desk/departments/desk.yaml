description: Writes, checks and publishes short pieces.
members:
  - {alias: editor, agent: editor}
  - {alias: writer, agent: writer, use_when: a piece must be drafted or revised, not_for: checking facts}
  - {alias: checker, agent: checker, use_when: a claim must be checked, not_for: writing}
topology:
  pattern: peer-to-peer
  entry: editor
  edges: [[editor, writer], [editor, checker], [writer, checker]]
limits: {max_budget_usd: 0.5, max_hops: 6}
guardrails:
  output: {deny: [off the record]}
