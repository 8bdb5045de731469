"""A loop on LangChain's ChatOllama, which knows nothing of Toolmend and reads OLLAMA_HOST."""

import json

from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_ollama import ChatOllama

got = []


@tool
def grep(globs: list[str]) -> str:
    """Searches."""
    got.append(globs)
    return "ok"


model = ChatOllama(model="glm").bind_tools([grep])
messages = [HumanMessage("go")]
while (reply := model.invoke(messages)).tool_calls:
    messages += [reply, *[grep.invoke(call) for call in reply.tool_calls]]
print(json.dumps({"got": got, "text": reply.content}))
