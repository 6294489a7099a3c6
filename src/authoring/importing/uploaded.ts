/** Stands in a lock for the folder of a file that came from a browser. */
export const UPLOADED = "uploaded file";
