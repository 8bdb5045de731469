import { createHash } from "node:crypto";

/** Nine letters and digits, which every provider takes. It depends on nothing that a later turn adds. */
export function freshId(old: string, taken: ReadonlySet<unknown>): string {
  let id = old;
  do id = digest(id, 9);
  while (taken.has(id));
  return id;
}

/** A name that every provider takes. The digest keeps apart names that begin alike. */
export function acceptedName(name: string): string {
  const plain = name.replace(/[^\w-]/g, "_").replace(/^(?![a-z_])/i, "_");
  // Servers' prefixes come first, and what the tool does comes last.
  const short = plain.length > 57 ? `${plain.slice(0, 20)}_${plain.slice(-36)}` : plain;
  return `${short}_${digest(name, 6)}`;
}

function digest(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
