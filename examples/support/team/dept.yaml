# yaml-language-server: $schema=../../../schemas/project.json
network:
  # start.mjs runs a copy of this folder, with the port that the shop was given in place of 9000.
  allow_private: ["127.0.0.1:9000"]
limits:
  timeout_secs: 600
