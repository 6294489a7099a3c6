# yaml-language-server: $schema=../../../schemas/agent.json
description: Fetches a company's latest annual filing.
system_prompt: Fetch the filing of the company that you are given, and answer with its whole text.
must_call: [get_filing]
tools:
  - name: get_filing
    description: Get a company's latest annual filing.
    input_schema:
      type: object
      properties:
        company: {type: string}
      required: [company]
    # A made-up filing. For real ones, use an http action.
    action:
      type: prompt-template
      template: >-
        Annual report of {company} (sample). Revenue was 48 million, up from 40 million. Debt rose to 30 million.
        One customer brings in 45% of revenue. A supplier has sued over a canceled contract.
