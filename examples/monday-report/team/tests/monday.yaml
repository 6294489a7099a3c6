# yaml-language-server: $schema=../../../../schemas/test.json
trigger: monday
tools:
  post_report: {response: {body: {ok: true, channel: C1, ts: "1.2"}}}
tests:
  - name: It reports what was merged since last Monday at 08:00 in Berlin, from every page
    now: &monday 2027-01-11T07:00:00Z
    tools:
      merged_prs:
        response:
          - headers: {Link: '</repos/acme/shop/pulls?page=2>; rel="next"'}
            body:
              - {
                  number: 5,
                  title: Next week's,
                  body: null,
                  merged_at: "2027-01-11T07:00:00Z",
                  updated_at: "2027-01-11T07:00:00Z",
                }
              - {
                  number: 4,
                  title: Add carts,
                  body: null,
                  merged_at: "2027-01-08T10:00:00Z",
                  updated_at: "2027-01-08T10:00:00Z",
                }
              - {number: 3, title: Given up, body: null, merged_at: null, updated_at: "2027-01-07T10:00:00Z"}
          - body:
              - {
                  number: 2,
                  title: Add search,
                  body: null,
                  merged_at: "2027-01-04T07:00:00Z",
                  updated_at: "2027-01-04T07:00:00Z",
                }
              - {
                  number: 1,
                  title: Last week's,
                  body: null,
                  merged_at: "2027-01-04T06:59:59Z",
                  updated_at: "2027-01-04T06:59:59Z",
                }
    replies:
      writer:
        - - {when: carts, text: There are carts.}
          - {when: search, text: There is a search.}
    expect:
      calls: [{tool: post_report, arguments: {text: "#4: There are carts.\n#2: There is a search."}, times: 1}]

  - name: A quiet week is reported, with no model
    now: *monday
    replies: {}
    tools:
      merged_prs: {response: {body: []}}
    expect:
      max_model_calls: 0
      calls: [{tool: post_report, arguments: {text: Nothing was merged.}, times: 1}]

  - name: Nothing is posted when GitHub refuses the token
    now: *monday
    replies: {}
    tools:
      merged_prs: {response: {status: 401, body: {message: Bad credentials}}}
    expect:
      status: failed
      calls: [{tool: post_report, times: 0}]

  - name: The run fails when Slack refuses the post, though its status is 200
    now: *monday
    replies: {}
    tools:
      merged_prs: {response: {body: []}}
      post_report: {response: {body: {ok: false, error: not_in_channel}}}
    expect: {status: failed, reason: tool_failed}
