import { getConnectCommand } from "../definitions/compile/slots.ts";
import type { SignInAsk } from "../journal/events.ts";

/** A request was not made, or was turned away unread, and will be until a person signs in. */
export class SignInNeeded extends Error {
  readonly ask: SignInAsk;
  /** A sentence that says why. */
  readonly rule: string;

  constructor(ask: SignInAsk, rule: string) {
    super(`${rule} Run \`${getConnectCommand(ask)}\`.`);
    this.ask = ask;
    this.rule = rule;
  }
}

/** A service gave no token. The message is masked. */
export class TokenFailure extends Error {
  /** The service's own word for it, when it refused and would do so again. */
  readonly code?: string;
  /** Of the service's answer. */
  readonly status?: number;
  /** Another try would end the same way. */
  readonly isFinal: boolean;

  constructor(message: string, { code, status, isFinal = code !== undefined }: Partial<TokenFailure> = {}) {
    super(message);
    this.code = code;
    this.status = status;
    this.isFinal = isFinal;
  }
}
