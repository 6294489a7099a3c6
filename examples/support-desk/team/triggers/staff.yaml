# yaml-language-server: $schema=../../../../schemas/trigger.json
description: Staff ask about payments in Slack.
run: bookkeeper
chat: {channel: office}
