members:
  - {alias: pitcher, agent: pitcher}
  - {alias: newsdesk, agent: newsdesk}
topology: {pattern: pipeline}
