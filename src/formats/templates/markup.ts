// JSON writers may escape `<`, `>`, `/` and all that is not ASCII.
const TAG_START = String.raw`(?:<|\\u003[cC])(?:\\?/)?`;
const SPACE = String.raw`(?:\s|\\[nrt]){0,20}`;
const KEY = (names: string): string => String.raw`\\"(?:${names})\\" ?:`;

/**
 * Matches JSON text in which a string holds a call in one of the templates. A call that only the
 * offered names give away, such as `read(path="a")`, has no markup to match.
 */
export const CALL_MARKUP = new RegExp(
  [
    String.raw`${TAG_START}(?:\w{1,20}:)?(?:tool_calls?\b|function_calls|function=|invoke name|parameter=|arg_key)`,
    String.raw`${TAG_START}\|(?:tool_|python_|open\|)`,
    String.raw`(?:\||｜|\\u[fF]{2}5[cC])(?:DSML|tool(?:▁|\\u2581))`,
    String.raw`\[TOOL_CALLS\]|\[ARGS\]\{|to=functions\.|\|message\||\]minimax\[|call:[\w.-]{1,128}\{`,
    String.raw`${KEY("name")} ?\\"[\w.:/-]{1,128}\\",${SPACE}\\"(?:arguments|parameters)`,
    String.raw`\{${SPACE}${KEY("arguments|parameters")}`,
    String.raw`(?:"|\\n|>|\]|\\u003[eE])\[[\w.-]{1,128}\((?:\)|\w{1,128}=)`,
  ].join("|"),
);

const HINT =
  /<[|｜]|tool_call|function_calls|<function=|<parameter=|invoke name|<arg_key|\[(?:TOOL_CALLS|ARGS|CALL_ID)|\]minimax|to=functions|call:|["'](?:arguments|parameters)|\[[\w.-]{1,128}\(|Input:|Arguments:|END_ARG/;

/** Without markup, a fence matters only if it is the whole answer, or is labelled as a call. */
const FENCE_HINT = /^\s*[`~]|think>|THINK\]|channel\|>|(?:tool|function)_(?:code|call|use)/;

/** A quick test that spares most prose a reading. A call has markup, or ends in a bracket or a fence. */
export function mayHoldCall(text: string): boolean {
  const last = text.trimEnd().slice(-1);
  return /[)>}\];]/.test(last) || HINT.test(text) || (/[`~]/.test(last) && FENCE_HINT.test(text));
}
