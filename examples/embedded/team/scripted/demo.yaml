# yaml-language-server: $schema=../../../../schemas/script.json
# Replies written in advance, for when no real model is set up. The tool calls that they make are real.
delay_ms: 25
requests: [refund, cancel the tea tray]
replies:
  front-desk:
    - - when: refund
        text: I am sorry to hear that. I will pass it on.
        calls: [{tool: delegate, arguments: {agent: orders, goal: The teapot came broken. Refund it.}}]
      - text: I will look into both.
        calls: [{tool: delegate, arguments: {agent: orders, goal: "Find the cups, and cancel the tea tray."}}]
    - - {when: is canceled, text: "The tea tray is canceled, and its $25 are on their way back to you."}
      - {when: is refunded, text: We have refunded $40 for the teapot.}
      - {when: already has, text: "The teapot already has its refund, so we have made no other."}
      - {text: Nothing about your orders has been changed.}
  orders:
    - - when: teapot
        calls: [{tool: list_orders}]
      - calls: [{tool: list_orders}, {tool: track_parcel, arguments: {parcel: PX-77}}]
    - - when: Thursday
        text: The cups are due on Thursday. The tea tray is still being packed.
        calls: &cancel [{tool: cancel_order, arguments: {order_id: "1043"}}]
      - when: proxy
        text: The courier cannot be reached. The tea tray is still being packed.
        calls: *cancel
      - {when: '"refunded":40', text: Order 1041 already has its refund.}
      - calls: [{tool: refund, arguments: {order_id: "1041", amount: 40}}]
    - - {when: '"status":"canceled"', text: Order 1043 is canceled.}
      - {when: '"refunded":40', text: Order 1041 is refunded.}
      - {text: The call was not made.}
