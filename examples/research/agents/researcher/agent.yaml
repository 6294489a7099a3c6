# yaml-language-server: $schema=../../../../schemas/agent.json
description: Answers a question from the web, with its sources.
system_prompt: Search the web, read the best results, and answer in a few sentences with the URL of each source.
must_call: [web_fetch]
skills: skills
# Any public host can be sent whatever this agent knows, in a URL. So the handbook belongs to another agent.
web_fetch: {allowed_hosts: public}
tools:
  - name: web_search
    description: Search the web. Gives titles, URLs and short extracts.
    input_schema:
      type: object
      properties:
        query: {type: string}
      required: [query]
    action:
      type: http
      url: https://api.search.brave.com/res/v1/web/search?q={query}&count=5
      headers: {Accept: application/json}
      auth_ref: search
credential_slots:
  - ref: search
    env: BRAVE_API_KEY
    allowed_hosts: [api.search.brave.com]
    auth_scheme: header
    header_name: X-Subscription-Token
