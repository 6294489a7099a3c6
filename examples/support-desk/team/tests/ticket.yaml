# yaml-language-server: $schema=../../../../schemas/test.json
trigger: ticket
tools:
  check_charge: {response: {body: {data: [{id: ch_1042, amount: 8000, amount_refunded: 0}]}}}
  refund: {response: {body: {amount: 4000, status: succeeded}}}
  reply: {response: {status: 201, body: {id: 1}}}
tests:
  - name: Above $50 only finance decides, and may change the amount
    headers: &issues {x-github-event: issues}
    payload: &ticket
      action: opened
      issue: {number: 1, title: Broken teapot, body: It arrived broken., user: {login: ada}}
      sender: {login: ada}
    replies:
      desk: &desk
        - calls: [{tool: delegate, arguments: {agent: billing, goal: Refund the teapot.}}]
        - calls: [{tool: reply, arguments: {text: Billing has looked at it.}}]
        - Answered.
      billing:
        - &check {calls: [{tool: check_charge, arguments: {charge: ch_1042}}]}
        - calls: [{tool: refund, arguments: {charge: ch_1042, amount: 8000}}]
        - Refunded $40.
    decisions:
      - {approve: refund, by: sam, refused: true}
      - {approve: refund, by: maria, arguments: {amount: 4000}}
    expect:
      route: [desk, billing]
      calls:
        - {tool: refund, times: 1}
        - {tool: refund, arguments: {amount: 4000}}
        - {tool: reply, times: 1}

  - name: A small refund needs nobody, but a second one that passes $50 waits
    headers: *issues
    payload: *ticket
    replies:
      desk: *desk
      billing:
        - *check
        - calls: [{tool: refund, arguments: {charge: ch_1042, amount: 4000}}]
        - calls: [{tool: refund, arguments: {charge: ch_1042, amount: 3000}}]
    expect:
      status: waiting
      calls: [{tool: refund, times: 1}]

  - name: Another customer's charge is not refunded
    headers: *issues
    payload: *ticket
    replies:
      desk: *desk
      billing:
        - calls: [{tool: check_charge, arguments: {charge: ch_1043}}]
        - calls: [{tool: refund, arguments: {charge: ch_1043, amount: 2400}}]
        - Nothing was refunded.
    expect:
      calls: [{tool: refund, times: 0}]

  - name: Nobody is asked about a refund above the cap
    headers: *issues
    payload: *ticket
    replies:
      desk: *desk
      billing:
        - *check
        - calls: [{tool: refund, arguments: {charge: ch_1042, amount: 20001}}]
        - Nothing was refunded.
    expect:
      calls: [{tool: refund, times: 0}]

  - name: A refund whose answer is lost, and that Stripe does not list, waits for a person
    headers: *issues
    payload: *ticket
    tools:
      refund: {lost: true}
      list_refunds:
        {response: {body: {data: [{amount: 4000, status: succeeded, metadata: {github_login: ada, key: earlier}}]}}}
    replies:
      desk: *desk
      billing:
        - *check
        - calls: [{tool: refund, arguments: {charge: ch_1042, amount: 4000}}]
    expect:
      status: waiting
      calls: [{tool: reply, times: 0}]

  - name: A ticket that is closed starts nothing
    headers: *issues
    payload: {action: closed, issue: {number: 1, user: {login: ada}}, sender: {login: ada}}
    ignored: true
