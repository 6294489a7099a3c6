/** Offsets and abbreviations such as "CET" or "IST" are left out: they mean different things to different people. */
export function isTimezone(name: string): boolean {
  if (name !== "UTC" && !name.includes("/")) return false;
  try {
    new Intl.DateTimeFormat("en", { timeZone: name });
    return true;
  } catch {
    return false;
  }
}

/** A machine whose TZ is empty or a rule of its own has no zone with a name. */
export function getMachineTimezone(): string {
  const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
  return timeZone && timeZone !== "Etc/Unknown" ? timeZone : "UTC";
}
