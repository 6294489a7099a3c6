# yaml-language-server: $schema=../../../../schemas/script.json
# Replies written in advance, for when there is no real model. `when` chooses by the pull request that the writer is given.
replies:
  writer:
    - - {when: gift wrapping, text: Customers can have an order gift-wrapped for $3.}
      - {when: rounding of VAT, text: Totals are no longer a cent off.}
      - {when: Cache the catalogue, text: The catalogue opens in a third of a second.}
