# A reply written in advance, for when there is no real model.
requests: [bridge]
replies:
  pitcher: [Please write about the Mill Street bridge.]
