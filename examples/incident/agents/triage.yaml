description: Rates an alert against the service's metrics.
system_prompt: Read the service's metrics, then rate the alert. It is high when over 5% of requests fail.
must_call: [get_metrics]
output_schema:
  type: object
  properties:
    severity: {enum: [high, low]}
    release: {type: string, description: The release that is live.}
  required: [severity, release]
tools:
  - name: get_metrics
    description: Gives a service's error rate and its live release.
    input_schema: {type: object, properties: {service: {type: string}}, required: [service]}
    action:
      type: http
      url: https://ops.example.com/{vars.env}/services/{service}/metrics
      auth_ref: ops
credential_slots:
  - {ref: ops, env: OPS_READ_TOKEN, allowed_hosts: [ops.example.com]}
