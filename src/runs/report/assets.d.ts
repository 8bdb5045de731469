/** The build inlines these files as text. */
declare module "*/media/report.css" {
  const text: string;
  export default text;
}

declare module "*/media/report.js" {
  const text: string;
  export default text;
}
