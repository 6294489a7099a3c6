# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for trying the team with no key: --model scripted/demo
# They go by member and turn, and come from no real model.
delay_ms: 20
requests: [120 in May and 150 in June]
replies:
  analyst:
    - text: From 120 to 150 is a rise of 30, or 25%.
      calls:
        - {tool: delegate, arguments: {agent: writer, goal: Write an update. Sales were 120 in May and 150 in June.}}
    - calls:
        - {tool: forward_answer, arguments: {agent: writer}}
  writer:
    - calls:
        - tool: delegate
          arguments: {agent: checker, goal: 'May 120, June 150. Check this draft: "Sales rose 30% in June."'}
    - Sales rose 25% in June, from 120 to 150.
  checker:
    - The rise is 30 sales, which is 25% of 120. The draft should say 25%, not 30%.
