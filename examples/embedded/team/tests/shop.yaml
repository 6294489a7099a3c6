# The replies are scripted, and stubs answer for the app's functions and the courier: nothing is called.
run: shop
tools:
  list_orders: {result: [{id: "1043", item: tea tray, paid: 25, status: packing}]}
  cancel_order: {result: {id: "1043", status: canceled}}
  refund: {result: {id: "1043", refunded: 25}}
tests:
  - name: An order is canceled once that is approved
    input: Please cancel the tea tray.
    replies: &cancel
      front-desk: &desk
        - calls: [{tool: delegate, arguments: {agent: orders, goal: See to the tea tray.}}]
        - I have seen to it.
      orders:
        - &list {calls: [{tool: list_orders}]}
        - &cancel-it {calls: [{tool: cancel_order, arguments: {order_id: "1043"}}]}
        - Done.
    decisions: [{approve: cancel_order, when: {order_id: "1043"}}]
    expect:
      route: [front-desk, orders]
      calls: [{tool: cancel_order, times: 1}]

  - name: A cancellation that is denied is not made
    input: Please cancel the tea tray.
    replies: *cancel
    decisions: [{deny: cancel_order}]
    expect:
      calls: [{tool: cancel_order, times: 0}]

  - name: Nothing is canceled before the orders have been looked up
    input: Please cancel the tea tray.
    replies:
      front-desk: *desk
      orders: [*cancel-it, I could not.]
    expect:
      calls: [{tool: cancel_order, times: 0}]

  - name: A refund above the cap is not even asked for
    input: Give me $500.
    replies:
      front-desk: *desk
      orders: [*list, {calls: [{tool: refund, arguments: {order_id: "1043", amount: 500}}]}, I could not.]
    expect:
      calls: [{tool: refund, times: 0}]
