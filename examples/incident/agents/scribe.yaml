description: Writes tickets and status notes.
system_prompt: Write three sentences at most, and state only what you were given.
