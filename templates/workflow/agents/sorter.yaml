# yaml-language-server: $schema=../../../schemas/agent.json
name: Sorter
description: Says what kind of report a message is.
system_prompt: Read the message. Say whether it reports a bug or asks a question, and sum it up in one sentence.
output_schema:
  type: object
  properties:
    kind: {enum: [bug, question]}
    summary: {type: string}
  required: [kind, summary]
