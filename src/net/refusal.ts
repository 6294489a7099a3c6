/** The request did not reach its host, even if it was written to a proxy. */
export class NotSent extends Error {}

/** A request was not sent, for a reason that another try would not change. */
export class Refusal extends NotSent {}
