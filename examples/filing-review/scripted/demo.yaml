# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for --model scripted/demo.
delay_ms: 10
requests: [Example Ceramics]
replies:
  fetcher:
    - calls:
        - {tool: get_filing, arguments: {company: Example Ceramics}}
    - >-
      Revenue was 48 million, up from 40 million. Debt rose to 30 million. One customer brings in 45% of revenue.
      A supplier has sued over a canceled contract.
  extractor:
    - '{"revenue": 48, "previous_revenue": 40, "debt": 30, "risks": ["One customer is 45% of revenue", "A lawsuit"]}'
  finance:
    - Revenue grew 20%, and debt is 63% of revenue.
  risk:
    - The customer that brings in 45% of revenue matters most.
  editor:
    - Example Ceramics grew 20% to 48 million, with debt at 63% of revenue. Its main risk is one customer, at 45%.
