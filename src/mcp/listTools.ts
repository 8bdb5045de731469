import {
  Client,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
  type Transport,
} from "@modelcontextprotocol/client";
import { version } from "../../package.json";
import { isObject, listOf, valueAt } from "../core/json";
import { allTools } from "./pages";

/**
 * The older handshake comes first. Asking which version a server speaks starts it twice, and waits
 * in vain on one that ignores the question.
 */
export async function listTools(
  connect: () => Transport,
  limits: RequestOptions,
  mode: "legacy" | "auto" = "legacy",
): Promise<unknown[]> {
  const transport = connect();
  const client = new Client({ name: "toolmend", version }, { versionNegotiation: { mode } });
  try {
    await client.connect(transport, limits);
  } catch (error) {
    await transport.close();
    const isRefusal =
      error instanceof ProtocolError ||
      (error instanceof SdkHttpError && error.data.status === 400);
    if (mode === "auto" || !isRefusal) throw error;
    return listTools(connect, limits, "auto");
  }
  let tools: unknown[] = [];
  const deliver = transport.onmessage;
  // The client rejects a whole page for one bad tool, so the tools are taken out before it looks.
  transport.onmessage = (message) => {
    const page = valueAt(message, ["result"]);
    if (isObject(page)) tools = listOf(page.tools).splice(0);
    deliver?.(message);
  };
  const pageAt = async (cursor: string | undefined): Promise<unknown> => {
    try {
      const { nextCursor } = await client.request(
        { method: "tools/list", params: { cursor } },
        limits,
      );
      return { tools, nextCursor };
    } catch (error) {
      if (cursor !== "" || !(error instanceof ProtocolError)) throw error;
      return undefined;
    }
  };
  try {
    return (client.getServerCapabilities()?.tools && (await allTools(pageAt))) ?? [];
  } finally {
    await transport.close();
  }
}
