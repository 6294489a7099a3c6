# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for when no real model is set up. They know three of the answers.
replies:
  expert:
    - - {when: France, text: It is Paris.}
      - {when: Japan, text: It is Tokyo.}
      - {when: Australia, text: It is Sydney.}
      - text: I do not know.
  editor:
    - - {when: Paris, text: It is Paris.}
      - {when: Tokyo, text: It is Tokyo.}
      - {when: Sydney, text: It is Canberra.}
      - text: I do not know.
