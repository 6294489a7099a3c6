model: scripted/kit
network:
  allow_private: ["127.0.0.1"] # the kit's receiver of notifications picks its own port
