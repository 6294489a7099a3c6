# yaml-language-server: $schema=../../../schemas/department.json
name: Launch
members:
  - {alias: planner, agent: planner}
  - {alias: marketer, agent: marketer, use_when: the audience is not known, not_for: writing copy}
  - {alias: copywriter, agent: copywriter, use_when: text is to be written or revised}
  - {alias: checker, agent: checker, use_when: copy is ready, not_for: rewriting}
orchestration: {mode: orchestrator, planner: planner, style: dynamic, max_replan_depth: 2}
limits: {max_hops: 12}
