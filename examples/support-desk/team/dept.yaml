# yaml-language-server: $schema=../../../schemas/project.json
timezone: Europe/Berlin
people:
  maria: {groups: [finance], slack: U0MARIA}
  sam: {groups: [support], slack: U0SAM}
channels:
  office:
    type: slack
    bot_token_env: SLACK_BOT_TOKEN
    app_token_env: SLACK_APP_TOKEN
    api_url: http://127.0.0.1:9003/api/
notify:
  - {on: [pending, failed, stopped, degraded, missed, budget], channel: office, to: "#refunds"}
network:
  # The stand-ins for GitHub, Stripe and Slack.
  allow_private: ["127.0.0.1:9001", "127.0.0.1:9002", "127.0.0.1:9003"]
