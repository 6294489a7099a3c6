/** A request was not sent, for a reason that another try would not change. */
export class Refusal extends Error {}
