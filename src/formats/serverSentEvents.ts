import { createParser } from "eventsource-parser";

/** The data of each event in `text`, whose last need not end in a blank line. */
export function dataOfEvents(text: string): string[] {
  const all: string[] = [];
  createParser({ onEvent: ({ data }) => all.push(data) }).feed(`${text}\n\n`);
  return all;
}
