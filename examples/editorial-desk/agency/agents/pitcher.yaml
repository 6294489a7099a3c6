description: Pitches stories.
system_prompt: Turn the request into a pitch of one sentence.
