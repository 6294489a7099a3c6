# yaml-language-server: $schema=../../../schemas/department.json
name: Analyst, writer, checker
description: Turns figures into a short, checked update.
members:
  - alias: analyst
    agent: analyst
    use_when: figures need working out or explaining
  - alias: writer
    agent: writer
    use_when: findings need turning into prose
  - alias: checker
    agent: checker
    use_when: a draft needs checking against its figures
topology:
  pattern: peer-to-peer
  entry: analyst # The run starts here, and ends when this member answers.
  edges: # [caller, callee]. Without edges, any member may call any other.
    - [analyst, writer]
    - [writer, checker]
limits:
  max_hops: 6
