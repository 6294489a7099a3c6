import { isRecord } from "../../base/input-limits.ts";
import type { HttpResult } from "../../net/egress.ts";
import { parseAnswer, Unreadable } from "../expressions.ts";

/** An answer of a service, whose body is parsed only if something asks for it. */
export class ServiceResponse {
  /** The address that answered, after any redirects. */
  readonly url: string;
  readonly status: number;
  /** Not masked, since a link may have to be followed. */
  readonly headers: Record<string, string>;
  readonly text: string;
  /** Why the text is not all that the service had to say. */
  readonly cut?: string;
  #variables?: { response: { status: number; headers: object; body: unknown } };

  constructor(url: string, { status, headers, body, cut }: Extract<HttpResult, { answered: true }>) {
    this.url = url;
    this.status = status;
    this.headers = Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name, [value].flat().join(", ")]),
    );
    this.text = body;
    this.cut = cut;
  }

  /** What CEL sees. It throws Unreadable for a body that is cut or too large to parse. */
  get variables(): { response: { body: unknown } } {
    if (this.cut) throw new Unreadable(`the response is cut: ${this.cut}`);
    this.#variables ??= { response: { status: this.status, headers: this.headers, body: parseAnswer(this.text) } };
    return this.#variables;
  }

  /** The body's fields, or none if its text has no `hint` or it is no readable object. */
  peek(hint: RegExp): Record<string, unknown> {
    try {
      const body = /^\s*\{/.test(this.text) && hint.test(this.text) ? this.variables.response.body : undefined;
      return isRecord(body) ? body : {};
    } catch (error) {
      if (error instanceof Unreadable) return {};
      throw error;
    }
  }
}
