# yaml-language-server: $schema=../../../../schemas/agent.json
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
      type: http
      method: GET
      url: http://127.0.0.1:9000/customers/{vars.customer_id}/orders/{order_id}/tracking
      auth_ref: shop
credential_slots:
  - {ref: shop, env: SHOP_TOKEN, allowed_hosts: ["127.0.0.1:9000"]}
