# Scripted replies. Name a real model here to use one.
model: scripted/demo
network:
  allow_private: ["127.0.0.1:7420"]
