# yaml-language-server: $schema=../../../schemas/department.json
description: One member answers, and another checks.
members:
  - {alias: expert, agent: expert}
  - {alias: editor, agent: editor}
topology: {pattern: pipeline}
