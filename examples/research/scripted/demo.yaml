# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for --model scripted/demo.
# The tools are real: the researcher needs BRAVE_API_KEY and the network, and the librarian needs neither.
delay_ms: 10
requests: [glaze firing, stoneware]
replies:
  researcher:
    - calls:
        - {tool: load_skill, arguments: {name: source-check}}
        - {tool: web_search, arguments: {query: what is stoneware}}
    - calls:
        - {tool: web_fetch, arguments: {url: "https://en.wikipedia.org/wiki/Stoneware"}}
    - Stoneware is dense pottery that is fired at a high temperature. My one source is https://en.wikipedia.org/wiki/Stoneware.
  librarian:
    - calls:
        - {tool: search_knowledge, arguments: {query: glaze firing temperature}}
    - A glaze firing goes to 1,220 °C, held for ten minutes (kiln.md, "Glaze firing", lines 9-12).
