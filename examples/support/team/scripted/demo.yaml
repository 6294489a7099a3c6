# yaml-language-server: $schema=../../../../schemas/script.json
# Replies written in advance, for when no real model is set up. The tool calls that they make are real.
delay_ms: 25
requests: [teapot in order 1042 arrived broken]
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
      - when: already has a refund
        text: >-
          I am sorry about the teapot. Order 1042 already has a refund, so we have made no other.
          Order 1043 is with the courier, and should reach you on Thursday.
      - text: >-
          I am sorry about the teapot. The refund for order 1042 has not been made.
          Order 1043 is with the courier, and should reach you on Thursday.
  billing:
    - text: I will look the order up first.
      calls:
        - {tool: get_order, arguments: {order_id: "1042"}}
    - - when: '"refunded":0'
        text: The teapot cost $40 and nothing has been refunded yet, so I will refund that much.
        calls:
          - {tool: refund, arguments: {order_id: "1042", amount: 40}}
      - {when: '"refunded":', text: "Order 1042 already has a refund, so I have made no other."}
      - text: I could not look order 1042 up, so I have made no refund.
    - - when: refund_id
        text: The teapot in order 1042 has been refunded, for $40.
      - text: The refund for order 1042 was not made.
  shipping:
    - text: I will ask the shop where the parcel is.
      calls:
        - {tool: track_order, arguments: {order_id: "1043"}}
    - Order 1043 is with the courier, and is due on Thursday.
