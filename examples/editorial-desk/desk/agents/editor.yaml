description: Commissions pieces and publishes them.
system_prompt: You edit {vars.section}. Have the piece written, then publish it.
tools:
  - name: publish
    description: Publishes a piece.
    input_schema: {type: object, properties: {title: {type: string}, text: {type: string}}, required: [title, text]}
    # A stand-in that sends nothing. A real desk has an http action here.
    action: {type: prompt-template, template: "Sample data. {title} is now in {vars.section}."}
    approval: human
