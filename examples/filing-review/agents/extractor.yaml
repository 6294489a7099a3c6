# yaml-language-server: $schema=../../../schemas/agent.json
description: Takes the figures and the stated risks out of a filing.
system_prompt: Extract the figures, in millions, and each stated risk from the filing. Add nothing that it does not say.
output_schema:
  type: object
  properties:
    revenue: {type: number}
    previous_revenue: {type: number}
    debt: {type: number}
    risks: {type: array, items: {type: string}}
  required: [revenue, previous_revenue, debt, risks]
