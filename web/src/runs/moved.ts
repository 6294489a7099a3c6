import { createContext } from "react";

/** The run in view has moved to another store, so nothing here can act on it. */
export const HasMoved = createContext(false);
