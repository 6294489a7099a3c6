# yaml-language-server: $schema=../../../schemas/agent.json
description: Finds claims that nothing supports.
system_prompt: List each claim in the copy that the brief does not support. If there is none, say so.
