# yaml-language-server: $schema=../../../../schemas/test.json
trigger: staff
tests:
  - name: A question in Slack is answered from Stripe
    payload: What has ada paid?
    tools:
      find_charges:
        {response: {body: {data: [{description: A teapot, amount: 8000, amount_refunded: 0}], next_page: null}}}
    replies:
      bookkeeper:
        - calls: [{tool: find_charges, arguments: {login: ada}}]
        - {when: '"paid":8000', text: She paid $80.}
    expect: {output: She paid $80.}
