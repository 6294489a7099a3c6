name: Scripted agent
description: Gives scripted replies, so that the protocol can be checked with no model.
system_prompt: You follow a script.
ask_user: true
output_files: true
# Text goes out as a text part, and an object as a data part.
output_schema: {anyOf: [{type: string}, {type: object}]}
tools:
  - name: note
    description: Says back what it is given.
    input_schema: {type: object, properties: {what: {type: string}}, required: [what]}
    action: {type: prompt-template, template: "Noted {what}"}
# An agent that can pass files on takes any type. See CORE-SEND-003 in docs/a2a.md.
sub_agents: {enabled: true, allowed_agents: [reader]}
