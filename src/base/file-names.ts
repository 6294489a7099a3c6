/** The only invisible characters allowed are the two joiners, which Persian, Indic scripts and emoji need. */
export const FILE_NAME = /^(?:[^\p{C}/\\]|\p{Join_Control}){1,200}$/u;
export const MEDIA_TYPE = /^[\w.+-]{1,100}\/[\w.+-]{1,100}$/;

/** A media type without its parameters, as it is stored and compared. */
export const normalizeMediaType = (type: unknown): string => String(type).replace(/;.*/s, "").trim().toLowerCase();
