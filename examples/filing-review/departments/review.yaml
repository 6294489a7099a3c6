# yaml-language-server: $schema=../../../schemas/department.json
name: Filing review
members:
  - {alias: fetcher, agent: fetcher}
  - {alias: extractor, agent: extractor}
  - {alias: finance, agent: analyst}
  - {alias: risk, agent: analyst}
  - {alias: editor, agent: editor}
orchestration:
  mode: workflow
  steps:
    - {id: fetch, member: fetcher, retries: 2}
    - {id: extract, member: extractor, depends_on: [fetch], input: steps.fetch.output}
    # These two run at the same time.
    - id: finance
      member: finance
      depends_on: [extract]
      prompt: How healthy are its growth and its debt?
      input:
        growth: steps.extract.output.revenue / steps.extract.output.previous_revenue - 1
        revenue: steps.extract.output.revenue
        debt: steps.extract.output.debt
    - id: risk
      member: risk
      depends_on: [extract]
      when: size(steps.extract.output.risks) > 0
      prompt: Which of these risks matters most?
      input: steps.extract.output.risks
    - id: merge
      member: editor
      depends_on: [finance, risk]
      input: {company: input.text, finance: steps.finance.output, risk: steps.risk.output}
