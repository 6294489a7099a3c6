# yaml-language-server: $schema=../../../../schemas/agent.json
description: Answers questions from the workshop's handbook.
system_prompt: Answer only from your documents, and cite the file and the place. Say so when they do not tell.
must_call: [search_knowledge]
knowledge: handbook
