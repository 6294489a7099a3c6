# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for --model scripted/demo.
delay_ms: 10
requests: [North Clay]
replies:
  buyer:
    - calls:
        - {tool: spawn_agent, arguments: {agent: researcher, goal: Research North Clay.}}
        - {tool: spawn_agent, arguments: {agent: researcher, goal: Research Kiln Works.}}
        - {tool: spawn_agent, arguments: {agent: researcher, goal: Research Delta Pottery.}}
    - I have started a researcher on each of the three suppliers.
    - calls:
        - {tool: collect_agents}
    - Choose Delta Pottery. It is the fastest, at 14 days, and costs $0.50 more than the less reliable Kiln Works.
  researcher:
    - - {when: North Clay, calls: [{tool: get_quote, arguments: {supplier: North Clay}}]}
      - {when: Kiln Works, calls: [{tool: get_quote, arguments: {supplier: Kiln Works}}]}
      - {when: Delta Pottery, calls: [{tool: get_quote, arguments: {supplier: Delta Pottery}}]}
    - - when: about North Clay
        text: North Clay quotes $6.10 each in 21 days, and is on time 98% of the time.
      - when: about Kiln Works
        text: Kiln Works quotes $5.40 each in 45 days, and is on time 81% of the time.
      - when: about Delta Pottery
        text: Delta Pottery quotes $5.90 each in 14 days, and is on time 96% of the time.
