# yaml-language-server: $schema=../../../schemas/project.json
network:
  # start.mjs runs a copy of this folder, with the port that the courier was given in place of 9000.
  allow_private: ["127.0.0.1:9000"]
# What one user, and all of them together, may cost in a day.
callers:
  max_daily_usd: 2
max_daily_usd: 20
