# yaml-language-server: $schema=../../../schemas/agent.json
description: Describes who buys a product, and why.
system_prompt: Say in two sentences who would buy the product, and what they care about.
