# yaml-language-server: $schema=../../../../schemas/trigger.json
description: The week's merged pull requests, in Slack.
run: report
schedule: "0 8 * * MON"
timezone: Europe/Berlin
input: {from: string(trigger.previous), to: string(trigger.at)}
