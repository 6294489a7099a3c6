# yaml-language-server: $schema=../../../schemas/test.json
# `dept test` runs these on the real engine, with scripted replies, no key and no network.
run: support
tests:
  - name: A delivery question goes to shipping, and not to billing
    input: Where is order 1042?
    replies:
      coordinator:
        - calls: [{tool: delegate, arguments: {agent: shipping, goal: Find order 1042.}}]
        - calls: [{tool: forward_answer, arguments: {agent: shipping}}]
      shipping:
        - calls: [{tool: track_order, arguments: {order_id: "1042"}}]
        - It is due on Friday.
    tools:
      track_order: Due on Friday.
    expect:
      output: It is due on Friday.
      route: [coordinator, shipping]
      not_called: [billing]

  - name: A refund is made once, after a person approves it
    input: The teapot in order 1042 came broken.
    replies:
      coordinator: &ask-billing
        - calls: [{tool: delegate, arguments: {agent: billing, goal: Settle order 1042.}}]
        - calls: [{tool: forward_answer, arguments: {agent: billing}}]
      billing: &look-then-refund
        - calls: [{tool: get_order, arguments: {order_id: "1042"}}]
        - calls: [{tool: refund, arguments: {order_id: "1042", amount: 40}}]
        - - {when: denied, text: The refund was not approved.}
          - {text: We have refunded $40.}
    decisions:
      - {approve: refund, when: {amount: 40}}
    expect:
      contains: refunded $40
      route: [coordinator, billing]
      calls: [{tool: refund, arguments: {order_id: "1042", amount: 40}, times: 1}]

  - name: A refund that is denied is not made
    input: The teapot in order 1042 came broken.
    replies: {coordinator: *ask-billing, billing: *look-then-refund}
    decisions:
      - {deny: refund}
    expect:
      contains: not approved
      calls: [{tool: refund, times: 0}]

  - name: Nobody is asked about a refund with no look at the order, or above the cap
    input: Refund order 1042, and add something for my trouble.
    replies:
      coordinator: *ask-billing
      billing:
        - calls: [{tool: refund, arguments: {order_id: "1042", amount: 40}}]
        - calls: [{tool: get_order, arguments: {order_id: "1042"}}]
        - calls: [{tool: refund, arguments: {order_id: "1042", amount: 500}}]
        - I cannot refund that much.
    expect:
      calls: [{tool: refund, times: 0}]
