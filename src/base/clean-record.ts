/** Cleans a record's keys and values. Keys that come out alike are numbered, as "[email] 2", so that no value is lost. */
export function cleanRecord(
  record: Record<string, unknown>,
  cleanKey: (key: string) => string,
  cleanValue: (value: unknown, key: string) => unknown,
): Record<string, unknown> {
  const counts = new Map<string, number>();
  const rename = (key: string): string => {
    const cleaned = cleanKey(key);
    if (cleaned === key) return key;
    for (let count = (counts.get(cleaned) ?? 0) + 1; ; count++) {
      const name = count === 1 ? cleaned : `${cleaned} ${count}`;
      counts.set(cleaned, count);
      if (!Object.hasOwn(record, name)) return name;
    }
  };
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [rename(key), cleanValue(value, key)]));
}
