description: Is never called.
system_prompt: You read files.
