# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for --model scripted/demo.
delay_ms: 10
requests: [400 ml clay teapot]
replies:
  planner:
    - calls:
        - tool: submit_plan
          arguments:
            steps:
              - {id: audience, member: marketer, goal: Who would buy a 400 ml clay teapot?}
              - {id: draft, member: copywriter, goal: Draft one line to announce it., depends_on: [audience]}
              - {id: check, member: checker, goal: Check this line about a 400 ml clay teapot., depends_on: [draft]}
    - text: The checker found a fault, so I will have the line corrected.
      calls:
        - tool: submit_plan
          arguments:
            steps:
              - {id: revise, member: copywriter, goal: Revise the line., depends_on: [audience, draft, check]}
    - calls:
        - {tool: forward_answer, arguments: {agent: copywriter}}
  marketer:
    - People who make tea for one. They want a pot that suits a desk.
  copywriter:
    - - {when: Revise, text: A clay teapot that is just right for one.}
      - {text: An unbreakable clay teapot that is just right for one.}
  checker:
    - Nothing supports "unbreakable".
