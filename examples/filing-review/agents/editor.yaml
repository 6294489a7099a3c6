# yaml-language-server: $schema=../../../schemas/agent.json
description: Merges analyses into one review.
system_prompt: Merge the analyses into one short review. Keep every figure, and say so if an analysis is null.
