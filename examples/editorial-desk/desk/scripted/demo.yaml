# Replies written in advance, for when there is no real model.
requests: [bridge]
replies:
  editor:
    - calls: [{tool: delegate, arguments: {agent: writer, goal: Write a line on the Mill Street bridge.}}]
    - calls: [{tool: publish, arguments: {title: The bridge, text: The Mill Street bridge opened in 1932.}}]
    - - {when: is now in, text: The piece on the bridge is published.}
      - {text: The piece was not published.}
  writer:
    - calls: [{tool: delegate, arguments: {agent: checker, goal: Check that the bridge opened in 1932.}}]
    - The Mill Street bridge opened in 1932.
  checker:
    - calls: [{tool: search_archive, arguments: {query: Mill Street bridge}}]
    - The archive supports it.
