# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for trying the team with no key: --model scripted/demo
# They go by member and turn, and come from no real model.
delay_ms: 20
requests: [crash, export]
replies:
  sorter:
    - - {when: crash, text: '{"kind": "bug", "summary": "The export crashes."}'}
      - {text: '{"kind": "question", "summary": "How to export."}'}
  investigator:
    - A large file is the likely cause. Ask for its size.
  responder:
    - - {when: likely cause, text: "We are sorry about the crash. How large is the file?"}
      - {text: "Choose Export from the File menu."}
