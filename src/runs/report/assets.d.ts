/** The build inlines these files as text. */
declare module "*.css" {
  const text: string;
  export default text;
}

declare module "*.svg" {
  const text: string;
  export default text;
}

declare module "*/media/report.js" {
  const text: string;
  export default text;
}

/** A script of `src/page`, bundled for a browser. */
declare module "page:*" {
  const text: string;
  export default text;
}
