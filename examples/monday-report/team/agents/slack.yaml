# yaml-language-server: $schema=../../../../schemas/agent.json
description: Posts in one Slack channel, with no model.
tools:
  - name: post_report
    description: Post the week's report.
    input_schema: {type: object, properties: {text: {type: string}}, required: [text]}
    action:
      type: http
      method: POST
      url: http://127.0.0.1:9003/api/chat.postMessage
      auth_ref: slack
      body_template:
        channel: "#engineering"
        text: Merged this week
        unfurl_links: false
        blocks:
          - {type: header, text: {type: plain_text, text: Merged this week}}
          # Slack reads no markup in rich text, so a pull request cannot make the report mention anyone.
          - {type: rich_text, elements: [{type: rich_text_section, elements: [{type: text, text: "{text}"}]}]}
      select: '{"channel": response.body.channel, "ts": response.body.ts}'
    # Pull requests are outside text, so without this line a person would be asked about every report.
    approval: none
credential_slots:
  - {ref: slack, env: SLACK_BOT_TOKEN, allowed_hosts: ["127.0.0.1:9003"]}
