export const MIN_MEMBERS = 2;
export const MAX_MEMBERS = 16;
export const MAX_PEERS = 8;
