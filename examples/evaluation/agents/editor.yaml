# yaml-language-server: $schema=../../../schemas/agent.json
description: Checks an answer.
system_prompt: Check the answer that you are given. Reply with the right answer, in one short sentence.
temperature: 0
max_output_tokens: 64
