description: Rolls a release back.
system_prompt: Roll back the release that you are given, and say what happened.
tools:
  - name: roll_back
    description: Takes a release of a service out of use.
    input_schema:
      type: object
      properties: {service: {type: string}, release: {type: string}}
      required: [service, release]
    action:
      type: http
      method: POST
      url: https://ops.example.com/{vars.env}/services/{service}/rollbacks
      auth_ref: ops
    # Whoever starts the run sets env, so no model can talk its way past this.
    approval: {when: 'vars.env != "staging"'}
credential_slots:
  - {ref: ops, env: OPS_WRITE_TOKEN, allowed_hosts: [ops.example.com]}
