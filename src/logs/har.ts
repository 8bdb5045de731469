import { decodeBody } from "../formats/envelope";
import type { Format } from "../formats/format";

/** A browser's or a proxy's HTTP archive, which keeps each body as text beside its type. */
export const harLog: Format = {
  unwrap: {
    text: (value, { mimeType }) =>
      typeof value === "string" && mimeType !== undefined ? decodeBody(value) : value,
  },
  read: [],
};
