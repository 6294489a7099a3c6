# yaml-language-server: $schema=../../../../schemas/trigger.json
description: Each new ticket, and each comment on one.
run: support
webhook: {verify: github, secret_env: GITHUB_HOOK_SECRET}
when: headers["x-github-event"] in ["issues", "issue_comment"] && body.action in ["opened", "created"] && !has(body.issue.pull_request)
context: '"ticket-" + string(body.issue.number)'
vars: {customer: body.issue.user.login, ticket: string(body.issue.number)}
input:
  from: body.sender.login
  title: body.issue.title
  text: "has(body.comment) ? body.comment.body : body.issue.body"
