# yaml-language-server: $schema=../../../schemas/agent.json
description: Researches one supplier.
system_prompt: Look the supplier up, and report its price, its lead time and its record in one sentence.
must_call: [get_quote]
tools:
  - name: get_quote
    description: Get a supplier's quote.
    input_schema:
      type: object
      properties:
        supplier: {type: string}
      required: [supplier]
    # Made-up quotes. For real ones, use an http action.
    action:
      type: prompt-template
      template: >-
        You asked about {supplier}. Sample quotes for 1,000 teapots: North Clay, $6.10 each, 21 days, 98% on time.
        Kiln Works, $5.40 each, 45 days, 81% on time. Delta Pottery, $5.90 each, 14 days, 96% on time.
