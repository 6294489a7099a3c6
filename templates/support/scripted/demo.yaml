# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for trying the team with no key: --model scripted/demo
# They go by member and turn, and come from no real model.
delay_ms: 20
requests: [refund order 1042, where is order 1042]
replies:
  coordinator:
    - - when: refund
        text: I will ask billing about that.
        calls:
          - {tool: delegate, arguments: {agent: billing, goal: The teapot in order 1042 came broken. Refund it.}}
      - text: I will ask shipping about that.
        calls:
          - {tool: delegate, arguments: {agent: shipping, goal: Find out where order 1042 is.}}
    - - when: "billing: completed"
        calls:
          - {tool: forward_answer, arguments: {agent: billing}}
      - when: "shipping: completed"
        text: Order 1042 is with the courier, and should reach you on Thursday.
  billing:
    - calls:
        - {tool: get_order, arguments: {order_id: "1042"}}
    - text: The teapot cost $40, so that is the amount to refund.
      calls:
        - {tool: refund, arguments: {order_id: "1042", amount: 40}}
    - - when: sample refund of
        text: A sample refund of $40 is recorded for the teapot in order 1042.
      - text: The refund for order 1042 was not approved, so it has not been made.
  shipping:
    - calls:
        - {tool: track_order, arguments: {order_id: "1042"}}
    - Order 1042 is with the courier, and is due on Thursday.
