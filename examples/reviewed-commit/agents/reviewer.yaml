# yaml-language-server: $schema=../../../schemas/agent.json
description: Reviews a commit, and opens a pull request when it is right.
system_prompt: >-
  Read the diff, and run the tests with `node --test`. Approve only a change that does what was asked and passes them.
  When you approve, open a pull request.
workspace: {repository: shop}
terminal: {}
output_schema:
  type: object
  properties: {approved: {type: boolean}, notes: {type: string}}
  required: [approved, notes]
tools:
  - name: open_pull_request
    description: Open a pull request from a branch into main.
    input_schema:
      type: object
      properties: {branch: {type: string}, title: {type: string}}
      required: [branch, title]
    action:
      type: http
      method: POST
      url: http://127.0.0.1:8790/pulls
      body_template: {head: "{branch}", base: main, title: "{title}"}
      auth_ref: forge
    approval: none
    requires: [run_command] # one that exited with 0
credential_slots:
  - {ref: forge, env: FORGE_TOKEN, allowed_hosts: ["127.0.0.1:8790"]}
