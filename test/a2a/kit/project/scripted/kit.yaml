# The proxy puts the messageId into a task's first message, as text. Answers are JSON, for the agent's output_schema.
# A first reply with no call comes back as a Message, so all the others make a call first.
replies:
  kit:
    - - {when: tck-message-response, text: '"Direct message response"'}
      - {when: tck-input-required, calls: [{tool: ask_user, arguments: {question: "What next?"}}]}
      - when: artifact-file-url
        calls:
          - tool: attach_file
            arguments: {name: output.txt, media_type: text/plain, url: "http://127.0.0.1/output.txt"}
      - when: artifact-file
        calls: [{tool: attach_file, arguments: {name: output.txt, media_type: text/plain, text: Scripted}}]
      - {when: artifact-text, calls: [{tool: note, arguments: {what: text}}]}
      - {when: artifact-data, calls: [{tool: note, arguments: {what: data}}]}
      - {calls: [{tool: note, arguments: {what: nothing}}]}
    - - {when: history message, calls: [{tool: ask_user, arguments: {question: "What next?"}}]}
      - {when: Noted text, text: '"Generated text content"'}
      - {when: Noted data, text: '{"key": "value", "count": 42}'}
      - {text: '"Hello from TCK"'}
    - - {when: history message, calls: [{tool: ask_user, arguments: {question: "What next?"}}]}
      - {text: '"Hello from TCK"'}
    - '"Hello from TCK"'
