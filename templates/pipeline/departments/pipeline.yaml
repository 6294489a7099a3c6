# yaml-language-server: $schema=../../../schemas/department.json
name: Research, draft, review
description: Turns a topic into a short, checked article.
# Each stage gets the request and the previous stage's answer. The last answer is the result.
members:
  - {alias: research, agent: researcher}
  - {alias: draft, agent: drafter}
  - {alias: review, agent: reviewer}
topology:
  pattern: pipeline
