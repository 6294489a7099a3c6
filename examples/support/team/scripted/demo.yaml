# yaml-language-server: $schema=../../../../schemas/script.json
# Replies written in advance, for when no real model is set up. The tool calls that they make are real.
delay_ms: 25
replies:
  coordinator:
    - text: That is one question for billing and one for shipping. I will ask them both.
      calls:
        - {tool: delegate, arguments: {agent: billing, goal: The teapot in order 1042 came broken. Refund it.}}
        - {tool: delegate, arguments: {agent: shipping, goal: Find out where order 1043 is.}}
    - - when: has been refunded
        text: >-
          I am sorry about the teapot. We have refunded $40 to your card for order 1042.
          Order 1043 is with the courier, and should reach you on Thursday.
      - text: >-
          I am sorry about the teapot. The refund for order 1042 has not been made.
          Order 1043 is with the courier, and should reach you on Thursday.
  billing:
    - text: I will look the order up first.
      calls:
        - {tool: get_order, arguments: {order_id: "1042"}}
    - text: The teapot cost $40 and nothing has been refunded yet, so I will refund that much.
      calls:
        - {tool: refund, arguments: {order_id: "1042", amount: 40}}
    - - when: refund_id
        text: The teapot in order 1042 has been refunded, for $40.
      - text: The refund for order 1042 was not made.
  shipping:
    - text: I will ask the shop where the parcel is.
      calls:
        - {tool: track_order, arguments: {order_id: "1043"}}
    - Order 1043 is with the courier, and is due on Thursday.
