# yaml-language-server: $schema=../../../schemas/script.json
# Replies written in advance, for trying the team with no key: --model scripted/demo
# They go by member and turn, and come from no real model.
delay_ms: 20
requests: [why the sky is blue]
replies:
  research:
    - |
      - Sunlight holds every colour.
      - Molecules of air scatter short wavelengths far more than long ones.
      - Violet scatters most, but sunlight has less of it, and eyes are less sensitive to it.
  draft:
    - >
      The sky is blue because air reflects the blue in sunlight more than the red.
      Violet is affected even more, but there is less of it and we see it poorly.
  review:
    - >
      The sky is blue because air scatters the blue in sunlight far more than the red, so blue reaches us from every
      direction. Violet scatters even more, but there is less of it and we see it poorly.
