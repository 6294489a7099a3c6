# yaml-language-server: $schema=../../../schemas/project.json
timezone: Europe/Berlin
server:
  public_url: http://127.0.0.1:7420 # Where a mail's link leads.
channels:
  mail: {type: email, url_env: SMTP_URL, from: Dept <dept@example.com>}
notify:
  # A post that may or may not have arrived waits for a person, which is a `pending`.
  - {on: [failed, stopped, degraded, missed, pending], channel: mail, to: ops@example.com}
network:
  # The stand-ins for GitHub and Slack.
  allow_private: ["127.0.0.1:9001", "127.0.0.1:9003"]
