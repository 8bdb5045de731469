import { anthropicFormat } from "../apis/anthropic/read";
import { bedrockFormat } from "../apis/bedrock/read";
import { chatFormat } from "../apis/chat/read";
import { geminiFormat } from "../apis/gemini/read";
import { mcpFormat } from "../apis/mcp/read";
import { responsesFormat } from "../apis/responses/read";
import { failedGenerationFormat } from "../formats/failedGeneration";
import { FormatSet } from "../formats/formatSet";
import { aiSdkLog } from "../logs/aiSdk";
import { atifLog, atifSession } from "../logs/atif";
import { bareMessagesSession } from "../logs/bareMessages";
import { claudeCodeLog, claudeCodeSession } from "../logs/claudeCode";
import { codexLog, codexSession } from "../logs/codex";
import { genAiLog } from "../logs/genAi";
import { genericLog } from "../logs/generic";
import { harLog } from "../logs/har";
import { langchainLog } from "../logs/langchain";
import { langfuseLog } from "../logs/langfuse";
import { opencodeLog, opencodeSession } from "../logs/opencode";
import { piLog, piSession } from "../logs/pi";
import { qwenLog, qwenSession } from "../logs/qwen";
import { shareGptLog } from "../logs/shareGpt";
import { spanLog } from "../logs/spans";
import { stringBodies } from "../logs/stringBodies";
import { eventsLog } from "../runs/eventFormat";

const NAMED_FORMATS = [
  // Before the APIs, whose shapes they hold.
  atifLog,
  spanLog,
  genAiLog,
  langchainLog,
  langfuseLog,
  shareGptLog,
  chatFormat,
  failedGenerationFormat,
  anthropicFormat,
  bedrockFormat,
  geminiFormat,
  mcpFormat,
  // Before the API, whose live loops leave a call in free text to their caller.
  codexLog,
  responsesFormat,
  aiSdkLog,
  piLog,
  qwenLog,
  claudeCodeLog,
  opencodeLog,
  harLog,
  stringBodies,
  eventsLog,
];

/** Every format that a file may hold. The editor and the command both go by this one list. */
export const KNOWN_FORMATS = new FormatSet([...NAMED_FORMATS, genericLog]);

export const SESSION_READERS = [
  atifSession,
  claudeCodeSession,
  codexSession,
  opencodeSession,
  piSession,
  qwenSession,
  bareMessagesSession,
];

const named = new FormatSet(NAMED_FORMATS);

/** For a text that does not parse. An `arguments` key is no evidence, since many a config has one. */
export function surelyHoldsCalls(text: string): boolean {
  return named.mayHoldCalls(text);
}

const DEFINITION_HINT =
  /"(inputSchema|input_schema|toolSpec|functionDeclarations|function_declarations|parameters(_json_schema)?|expect)\\*"/;

/** Whether a text that nobody named is worth parsing. */
export function mayConcernTools(text: string): boolean {
  return KNOWN_FORMATS.mayHoldCalls(text) || DEFINITION_HINT.test(text);
}
