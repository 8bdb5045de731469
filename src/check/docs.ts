import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { disk } from "../project/workspace";

/** Every bundle is in dist/, beside the docs that ship with it. */
export function docsPath(page: string): string {
  return join(__dirname, "..", "docs", page);
}

/** By heading, of which no two pages that are linked to share one. */
const links = new Map<string, string>();

/** An address that opens a page at a heading, or at a table's row. An editor follows a line number, but not an anchor. */
export function docsLink(page: string, heading: string): string {
  const link =
    links.get(heading) ?? `${pathToFileURL(docsPath(page))}#L${lineOfHeading(page, heading)}`;
  links.set(heading, link);
  return link;
}

function lineOfHeading(page: string, heading: string): number {
  const file = disk.read(docsPath(page));
  const lines = "text" in file ? file.text.split("\n") : [];
  const isHeading = (text: string): boolean =>
    text.startsWith("#") && text.replace(/[#`]/g, "").trim() === heading;
  return lines.findIndex((text) => isHeading(text) || text.startsWith(`| \`${heading}\``)) + 1 || 1;
}

export function captureGuide(): string {
  return docsLink("reference.md", "Capturing calls from another harness");
}

export const CODES_PAGE = "codes.md";
