# yaml-language-server: $schema=../../../../schemas/agent.json
description: Summarises one pull request.
system_prompt: You are given a pull request. Say what it changes for a shop's customers, in one short sentence of plain text.
