# Scripted replies. Name a real model here to use one.
model: scripted/demo
