// The least that a proxy can do and still know what passes: pipe.mjs UPSTREAM PORT
import { createServer, request } from "node:http";
import { createParser } from "eventsource-parser";

const [upstream, port] = process.argv.slice(2);
createServer(async (incoming, outgoing) => {
  const { url, method, headers } = incoming;
  const body = Buffer.concat(await incoming.toArray());
  JSON.parse(body);
  const events = createParser({ onEvent: ({ data }) => data === "[DONE]" || JSON.parse(data) });
  let rest = "";
  const feedLines = (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop();
    for (const line of lines) JSON.parse(line);
  };
  request(new URL(url, upstream), { method, headers }, (reply) =>
    reply
      .setEncoding("utf8")
      .on("data", url === "/api/chat" ? feedLines : events.feed)
      .pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
  ).end(body);
}).listen(port, "127.0.0.1");
