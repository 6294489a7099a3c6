# yaml-language-server: $schema=../../../schemas/department.json
name: Triage
description: Sorts a message, looks into it if it is a bug, and drafts a reply for a person to approve.
members:
  - {alias: sorter, agent: sorter}
  - {alias: investigator, agent: investigator}
  - {alias: responder, agent: responder}
orchestration:
  mode: workflow
  steps:
    - {id: sort, member: sorter}
    - id: investigate
      member: investigator
      depends_on: [sort]
      when: steps.sort.output.kind == "bug" # Otherwise this step is skipped.
    - {id: reply, member: responder, depends_on: [sort, investigate]}
    - id: sign_off
      approve: Send this reply to a bug report?
      depends_on: [reply]
      when: steps.sort.output.kind == "bug"
  output: steps.reply.output
