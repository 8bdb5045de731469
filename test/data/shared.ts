import { join } from "node:path";
import { ROOT } from "../support/cases";

/** Public data that is read in place and never committed. See docs/development.md. */
export const DATA = process.env.TOOLMEND_DATA ?? join(ROOT, "../shared/data");
