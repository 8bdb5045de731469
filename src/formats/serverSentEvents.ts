import { createParser } from "eventsource-parser";

const found: string[] = [];
const parser = createParser({ onEvent: ({ data }) => found.push(data) });

/** The data of each event in `text`, whose last need not end in a blank line. */
export function dataOfEvents(text: string): string[] {
  parser.reset();
  parser.feed(`${text}\n\n`);
  return found.splice(0);
}
