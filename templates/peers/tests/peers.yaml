# yaml-language-server: $schema=../../../schemas/test.json
# `dept test` runs these on the real engine, with scripted replies, no key and no network.
run: peers
tests:
  - name: The writer has its draft checked, and its update is the answer
    input: Sales were 120 in May and 150 in June. Write the update.
    replies:
      analyst:
        - calls: [{tool: delegate, arguments: {agent: writer, goal: Write up a rise from 120 to 150.}}]
        - calls: [{tool: forward_answer, arguments: {agent: writer}}]
      writer:
        - calls: [{tool: delegate, arguments: {agent: checker, goal: Is 120 to 150 a rise of 30%?}}]
        - {when: It is 25%, text: Sales rose 25% in June.}
      checker: [It is 25%.]
    expect:
      output: Sales rose 25% in June.
      route: [analyst, writer, checker]

  - name: The analyst cannot go round the writer
    input: Check these figures.
    replies:
      analyst:
        - calls: [{tool: delegate, arguments: {agent: checker, goal: Check these figures.}}]
        - Please send me the figures.
    expect:
      not_called: [checker]
