# yaml-language-server: $schema=../../../../schemas/department.json
name: Monday report
description: Tells the company what was merged.
members:
  - {alias: github, agent: github}
  - {alias: writer, agent: writer}
  - {alias: slack, agent: slack}
orchestration:
  mode: workflow
  input_schema:
    type: object
    properties: {from: {type: string}, to: {type: string}}
    required: [from, to]
  steps:
    - {id: fetch, member: github, tool: merged_prs, input: {from: input.from, to: input.to}, retries: 2}
    - id: lines
      depends_on: [fetch]
      for_each: steps.fetch.output
      max_concurrent: 4
      steps:
        - {id: summarise, member: writer, input: {title: item.title, description: item.body}}
      output: '"#" + string(item.number) + ": " + steps.summarise.output'
    - id: post
      member: slack
      tool: post_report
      depends_on: [lines]
      input:
        text: 'size(steps.lines.output) == 0 ? "Nothing was merged." : steps.lines.output.join("\n")'
limits: {max_budget_usd: 2}
