/** What the page reads of a JSON Schema that a user wrote. */
export interface WrittenSchema {
  type?: unknown;
  description?: string;
  enum?: unknown[];
  properties?: Record<string, WrittenSchema>;
  required?: string[];
  items?: WrittenSchema;
}
