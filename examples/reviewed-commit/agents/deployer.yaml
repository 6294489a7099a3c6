# yaml-language-server: $schema=../../../schemas/agent.json
description: Deploys a reviewed branch to staging.
system_prompt: Deploy the branch that was reviewed, and say where it can be seen.
must_call: [deploy]
tools:
  - name: deploy
    description: Deploy a branch to staging.
    input_schema: {type: object, properties: {branch: {type: string}}, required: [branch]}
    action: {type: http, method: POST, url: "http://127.0.0.1:8790/deployments", auth_ref: staging}
    approval: human
credential_slots:
  - {ref: staging, env: DEPLOY_TOKEN, allowed_hosts: ["127.0.0.1:8790"]}
