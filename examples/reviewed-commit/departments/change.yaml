# yaml-language-server: $schema=../../../schemas/department.json
name: Request to reviewed commit
members:
  - {alias: researcher, agent: researcher}
  - {alias: builder, agent: builder}
  - {alias: reviewer, agent: reviewer}
  - {alias: deployer, agent: deployer}
orchestration:
  mode: workflow
  steps:
    - {id: research, member: researcher}
    - id: revise
      depends_on: [research]
      repeat: {until: steps.review.output.approved, max_iterations: 3}
      steps:
        - {id: build, member: builder}
        # No model passes the commit on: Dept checks it out for the reviewer, and adds its diff to the brief.
        - {id: review, member: reviewer, depends_on: [build]}
    - {id: deploy, member: deployer, depends_on: [revise]}
