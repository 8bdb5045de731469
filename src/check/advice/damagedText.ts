import { FILE_FIELD } from "../../core/repairs/leakedMarkup";
import type { Advisory } from "./advisory";

interface Damage {
  code: Advisory["code"];
  /** A sentence, less its subject. */
  words: string;
}

/** Signs that a string is not what the model meant, though it fits. `field` is the nearest key. */
export function damageIn(text: string, field: string): Damage | undefined {
  return (
    leakedMarkup(text) ??
    templateFragment(text) ??
    htmlEntities(text, field) ??
    escapedNewlines(text, field) ??
    listAsPath(text, field)
  );
}

const LEAKED_MARKUP =
  /(<\/(?:\w+:)?(?:parameter|invoke|function|tool_call)>|<\/?arg_(?:key|value)>|<[|｜][^<>]{1,40}[|｜]>|<\/?[|｜]{1,2}DSML[|｜][^<>]{0,60}>)\s*$/;

function leakedMarkup(text: string): Damage | undefined {
  const tail = text.slice(-120);
  const tag = tail.includes(">") ? LEAKED_MARKUP.exec(tail)?.[1] : undefined;
  if (!tag) return undefined;
  return {
    code: "leaked-markup",
    words: `ends in ${tag}, which looks like the model's own template.`,
  };
}

const FRAGMENT =
  /\bto=functions\.[\w-]{1,64}|<\|(?:channel|message|constrain|call|im_start|im_end|tool_call\w{0,20}|")\|>|<\|tool_call>|<tool_call\|>|<\/?[|｜]{1,2}DSML[|｜]|<｜tool▁[a-z▁]{1,16}｜>|\]<\]minimax\[>\[|<\/?arg_(?:key|value)>|<\/?tool_call>|\[TOOL_CALLS\]|<parameter=[\w-]{1,64}>/;
const QUOTE = /[`"']/;

function templateFragment(text: string): Damage | undefined {
  const match = FRAGMENT.exec(text);
  // Code and documents that are about a template put its tags in quotes.
  const isQuoted = match && QUOTE.test(text.charAt(match.index - 1));
  const fragment = match && !isQuoted ? match[0] : unpairedParameter(text);
  if (!fragment) return undefined;
  return {
    code: "template-fragment",
    words: `holds ${fragment}, which looks like the model's own template.`,
  };
}

/** Ordinary XML has `<parameter>` elements too, but whole ones. */
function unpairedParameter(text: string): string | undefined {
  if (!text.includes("parameter")) return undefined;
  const tags = [
    ...text.matchAll(/(?<![`"'])<(?:\/parameter|parameter(?: [^<>]{0,200})?(?<!\/))>/g),
  ];
  const first = tags[0]?.[0];
  const last = tags.at(-1)?.[0];
  // A sentence that goes on after the tag only mentions it.
  if (first === "</parameter>" && !/<\/parameter> \w/.test(text)) return first;
  return last?.startsWith("<parameter name=") ? last : undefined;
}

const COMMAND_FIELD = /^(?:(?:shell|bash)_?)?(?:commands?|cmd|script|command_?line)$/i;
const ENTITY = /&(?:amp|lt|gt|quot|apos|#39|#x27);/;
const ENTITIES = new RegExp(ENTITY, "g");

function htmlEntities(text: string, field: string): Damage | undefined {
  if (!text.includes("&") || !COMMAND_FIELD.test(field)) return undefined;
  const entity = ENTITY.exec(withoutQuoted(text))?.[0];
  // Whatever escaped the command would have escaped all of these.
  if (!entity || /[&<]/.test(text.replace(ENTITIES, ""))) return undefined;
  return { code: "html-entities", words: `holds ${entity}, which a shell does not decode.` };
}

/** A Windows path, or a TeX command that begins with n. */
const OWN_BACKSLASHES = /\b[A-Z]:\\|\\n(?:ew[a-z]|abla|oindent|(?:eq?|u|ot|otin)\b)/;

function escapedNewlines(text: string, field: string): Damage | undefined {
  if (!FILE_FIELD.test(field) || text.trimEnd().includes("\n")) return undefined;
  // Inside quotes, `\n` belongs to the file's own language.
  const count = withoutQuoted(text).match(/(?<!\\)\\n/g)?.length ?? 0;
  if (count < 2 || OWN_BACKSLASHES.test(text)) return undefined;
  return {
    code: "escaped-newlines",
    words:
      "is one line with \\n written out in it, so its line breaks were probably escaped twice.",
  };
}

const PATH_FIELD = /(?:path|file|file_?name|dir|directory|folder)s?$/i;

function listAsPath(text: string, field: string): Damage | undefined {
  // The quotes tell a list from a route such as `[id]`, or a glob such as `[ab]`.
  const isList = /^\s*\[\s*["']/.test(text) && /["'],?\s*\]$/.test(text.trimEnd().slice(-40));
  if (!isList || !PATH_FIELD.test(field)) return undefined;
  return { code: "list-as-path", words: "is a list written as text, where one path is expected." };
}

function withoutQuoted(text: string): string {
  return text.replace(/"[^"]*"|'[^']*'/g, "");
}
