# yaml-language-server: $schema=../../../../schemas/agent.json
name: Orders
description: Looks up, tracks, cancels and refunds orders.
system_prompt: |
  You look after one customer's orders. List them first. Report what was really done, and never promise what a tool has
  not confirmed.
# A tool with no action is a function of the app, in functions.ts.
tools:
  - name: list_orders
    description: List the customer's orders.
    annotations: {readOnlyHint: true}
  - name: track_parcel
    description: Ask the courier where a parcel is.
    input_schema:
      type: object
      properties:
        parcel: {type: string}
      required: [parcel]
    action: {type: http, method: GET, url: "http://127.0.0.1:9000/parcels/{parcel}"}
    annotations: {openWorldHint: false}
  # app.ts lets the customer approve this one in the chat.
  - name: cancel_order
    description: Cancel an order that is still being packed.
    input_schema:
      type: object
      properties:
        order_id: {type: string}
      required: [order_id]
    approval: human
    requires: [list_orders]
  # This one waits for the staff.
  - name: refund
    description: Refund an order, fully or in part.
    input_schema:
      type: object
      properties:
        order_id: {type: string}
        amount: {type: number, exclusiveMinimum: 0, description: In US dollars.}
      required: [order_id, amount]
    approval: human
    requires: [list_orders]
    max_amount: 200
