const OPENING = '"content":"';
/** JSON for a text that stands for itself: no quote, escape or control character. */
const PLAIN = /^[ !#-[\]-\uffff]+$/;

/**
 * Most servers send chunks that differ only in their text, and parsing them whole is a tenth of a run's CPU.
 * This gives a function that reads the text out of chunks framed like `data`, and gives undefined for any other.
 * `parsedText` is the slow way, which proves that the frame's gap is where the text is.
 */
export function frameOf(data: string, text: string, parsedText: (data: string) => unknown) {
  const start = data.indexOf(`${OPENING}${text}"`) + OPENING.length;
  if (start < OPENING.length || !PLAIN.test(text)) return undefined;
  const [head, tail] = [data.slice(0, start), data.slice(start + text.length)];
  try {
    if (parsedText(`${head}${text}?${tail}`) !== `${text}?`) return undefined;
  } catch {
    return undefined;
  }
  return (next: string): string | undefined => {
    const end = next.length - tail.length;
    if (end <= start || next.slice(end) !== tail || next.slice(0, start) !== head) return undefined;
    const inner = next.slice(start, end);
    return PLAIN.test(inner) ? inner : undefined;
  };
}
