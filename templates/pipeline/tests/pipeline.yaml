# yaml-language-server: $schema=../../../schemas/test.json
# `dept test` runs these on the real engine, with scripted replies, no key and no network.
run: pipeline
tests:
  - name: Each stage gets the answer before it, and the review is the result
    input: Explain why the sky is blue
    replies:
      research: [Air scatters blue light.]
      draft: [{when: Air scatters blue light., text: The first draft.}]
      review: [{when: The first draft., text: The final text.}]
    expect:
      output: The final text.
      route: [research, draft, review]

  - name: A stage that fails stops the pipeline
    input: Explain why the sky is blue
    replies:
      research: [Air scatters blue light.]
      draft: [{error: The provider is down.}]
    expect:
      status: failed
      not_called: [review]
