# yaml-language-server: $schema=../../../schemas/agent.json
name: Responder
description: Writes the reply.
system_prompt: Write a short, kind reply to the message, from the notes that you are given. Promise no date and no fix.
guardrails:
  output: {redact_pii: true}
