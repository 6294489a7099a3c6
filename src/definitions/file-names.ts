export const FILE_NAME = /^[^\p{C}/\\]{1,200}$/u;
export const MEDIA_TYPE = /^[\w.+-]{1,100}\/[\w.+-]{1,100}$/;
