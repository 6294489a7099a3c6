# The replies are scripted.
run: desk
vars: {section: local}
tests:
  - name: The writer asks the checker directly, and a person approves what is published
    input: Write about the bridge.
    replies:
      editor:
        - &commission {calls: [{tool: delegate, arguments: {agent: writer, goal: Write about the bridge.}}]}
        - calls: [{tool: publish, arguments: {title: The bridge, text: It opened in 1932.}}]
        - Published.
      writer:
        - calls: [{tool: delegate, arguments: {agent: checker, goal: Check the year.}}]
        - It opened in 1932.
      checker:
        - calls: [{tool: search_archive, arguments: {query: bridge}}]
        - The archive supports it.
    decisions: [{approve: publish}]
    expect:
      route: [editor, writer, checker]
      calls: [{tool: publish, times: 1}]

  - name: No edge leads from the writer back to the editor
    input: Write about the bridge.
    replies:
      editor: [*commission, Not yet.]
      writer:
        - calls: [{tool: delegate, arguments: {agent: editor, goal: Publish this at once.}}]
        - It opened in 1932.
    expect: {route: [editor, writer]}

  - name: A draft that quotes what was off the record does not reach the editor
    input: Write about the bridge.
    replies:
      editor:
        - *commission
        - - {when: unsafe, text: The bridge is unsafe.}
          - {text: There is no draft.}
      writer: ["Off the record, the mayor calls it unsafe."]
    expect: {degraded: true, output: There is no draft.}
