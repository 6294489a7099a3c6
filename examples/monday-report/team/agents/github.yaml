# yaml-language-server: $schema=../../../../schemas/agent.json
description: Reads the repository, with no model.
tools:
  - name: merged_prs
    description: List the pull requests that were merged in a span of time.
    input_schema: {type: object, properties: {from: {type: string}, to: {type: string}}, required: [from, to]}
    action:
      type: http
      url: http://127.0.0.1:9001/repos/acme/shop/pulls?state=closed&sort=updated&direction=desc&per_page=100
      headers: {Accept: application/vnd.github+json}
      auth_ref: github
      omit_arguments: [from, to]
      paging:
        by: link
        until: response.body.exists(p, timestamp(p.updated_at) < timestamp(args.from))
      select: >-
        response.body
          .filter(p, p.merged_at != null && timestamp(p.merged_at) >= timestamp(args.from) && timestamp(p.merged_at) < timestamp(args.to))
          .map(p, {"number": p.number, "title": p.title, "body": p.body})
credential_slots:
  - {ref: github, env: GITHUB_TOKEN, allowed_hosts: ["127.0.0.1:9001"]}
