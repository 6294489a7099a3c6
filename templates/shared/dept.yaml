# yaml-language-server: $schema=../../schemas/project.json
# The default model. Left out, it is that of the provider whose key is in .env or the environment.
# model: anthropic/claude-sonnet-5-5
# model: ollama/llama3.2

# For every run. `dept check` shows all the limits in force.
limits:
  timeout_secs: 900
  # max_budget_usd: 1   # The default is 5.
