# Written in advance: this reply does not follow your request.
replies:
  pitcher: [Please write about the Mill Street bridge.]
