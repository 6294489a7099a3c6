# yaml-language-server: $schema=../../../schemas/agent.json
description: Makes a change, with its test.
system_prompt: Make the change that is asked for, with a test. If a review has sent it back, fix what the review found.
workspace: {repository: shop, access: write, branches: [dept/*]}
