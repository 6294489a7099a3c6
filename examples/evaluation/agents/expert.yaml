# yaml-language-server: $schema=../../../schemas/agent.json
description: Answers questions of general knowledge.
system_prompt: Answer the question in one short sentence.
temperature: 0
max_output_tokens: 64
