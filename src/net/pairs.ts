/** In a query or a form, replaces every parameter of that name. The others keep their very bytes. */
export function setPair(pairs: string, name: string, value: string): string {
  const others = pairs.split("&").filter((pair) => pair && !new URLSearchParams(pair).has(name));
  return [...others, `${encodeURIComponent(name)}=${encodeURIComponent(value.toWellFormed())}`].join("&");
}
