# yaml-language-server: $schema=../../schemas/project.json
repositories:
  shop: {url: .dept/shop.git} # services.mjs makes it
terminals:
  reviewer: {}
network:
  allow_private: ["127.0.0.1:8790"]
