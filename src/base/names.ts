const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63}$/u;

export const NAME_RULE =
  "Use up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit.";

export const isName = (text: string): boolean => NAME.test(text);
