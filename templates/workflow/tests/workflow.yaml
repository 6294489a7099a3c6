# yaml-language-server: $schema=../../../schemas/test.json
# `dept test` runs these on the real engine, with scripted replies, no key and no network.
run: workflow
tests:
  - name: A question skips the investigator, and its reply loses any address
    input: How do I export?
    replies:
      sorter: ['{"kind": "question", "summary": "How to export."}']
      responder: [Use the File menu or write to help@example.com.]
    expect:
      contains: Use the File menu
      not_contains: help@example.com
      route: [sorter, responder]

  - name: A bug is looked into, and its reply waits for a person
    input: The export crashes.
    replies:
      sorter: ['{"kind": "bug", "summary": "The export crashes."}']
      investigator: [Ask for the size of the file.]
      responder: [{when: size of the file, text: "How large is the file?"}]
    decisions:
      - {approve: sign_off}
    expect:
      output: How large is the file?
      route: [sorter, investigator, responder, sign_off]
