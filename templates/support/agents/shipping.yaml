# yaml-language-server: $schema=../../../schemas/agent.json
name: Shipping
description: Finds parcels and delivery dates.
system_prompt: You answer delivery questions for an online shop. Track the order, then say where it is in a sentence.
tools:
  - name: track_order
    description: Find where an order's parcel is.
    input_schema:
      type: object
      properties:
        order_id: {type: string}
      required: [order_id]
    action:
      type: prompt-template # Sample text. billing.yaml shows how to call a real service.
      template: "Sample data. Order {order_id} is with the courier, and is due on Thursday."
