description: Checks claims against the archive.
system_prompt: Look each claim up, and say whether the archive supports it.
must_call: [search_archive]
tools:
  - name: search_archive
    description: Searches the paper's archive.
    input_schema: {type: object, properties: {query: {type: string}}, required: [query]}
    action: {type: prompt-template, template: "Sample data for {query}. The Mill Street bridge opened in 1932."}
