# yaml-language-server: $schema=../../../../schemas/script.json
# Replies written in advance, for when there is no real model. The calls are real, and `when` chooses by their results.
requests: [arrived broken, what went wrong last time, what has ada paid]
replies:
  desk:
    - - when: arrived broken
        calls:
          [{tool: delegate, arguments: {agent: billing, goal: The teapot in order 1042 arrived broken. Refund it.}}]
      - calls: [{tool: recall, arguments: {query: order arrived broken}}]
    - - when: Refunded $80
        calls:
          - &note {tool: remember, arguments: {text: The teapot in order 1042 arrived broken.}}
          - {tool: reply, arguments: {text: I am sorry about the teapot. We have refunded $80 to your card.}}
      - when: Refunded $40
        calls:
          - *note
          - {tool: reply, arguments: {text: I am sorry about the teapot. We have refunded $40 to your card.}}
      - when: Refunded a part
        calls:
          - *note
          - {tool: reply, arguments: {text: I am sorry about the teapot. We have refunded a part of its price.}}
      - when: The refund was made
        calls:
          - *note
          - {tool: reply, arguments: {text: I am sorry about the teapot. We have made a refund to your card.}}
      - when: Nothing was refunded
        calls:
          - *note
          - {tool: reply, arguments: {text: I am sorry about the teapot. We have not been able to refund it.}}
      - when: teapot
        calls:
          [
            {
              tool: reply,
              arguments: {text: "Yes, your teapot arrived broken. We will pack this order with extra care."},
            },
          ]
      - calls: [{tool: reply, arguments: {text: I have no note of an earlier problem. What would you like to order?}}]
    - I have answered the ticket.
  billing:
    - calls: [{tool: list_charges}]
    - calls: [{tool: check_charge, arguments: {charge: ch_1042}}]
    - calls: [{tool: refund, arguments: {charge: ch_1042, amount: 8000}}]
    - - {when: '"refunded_cents":8000', text: Refunded $80.}
      - {when: '"refunded_cents":4000', text: "Refunded $40, as finance decided."}
      - {when: refunded_cents, text: "Refunded a part, as finance decided."}
      # Stripe's answer was lost, and `confirm` or a person has found the refund.
      - {when: this was done, text: "The refund was made, but I have not seen its amount."}
      - text: Nothing was refunded.
  bookkeeper:
    - - when: ada
        calls: [{tool: find_charges, arguments: {login: ada}}]
      - text: My replies are scripted, and cover only ada.
    - - {when: '"refunded":0', text: "ada paid $80 for a teapot, and has had no refund."}
      - {when: teapot, text: "ada paid $80 for a teapot, and has had a refund."}
      - text: I could not find ada's charges.
