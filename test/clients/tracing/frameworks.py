"""One agent in each framework, with its own defaults: frameworks.py FRAMEWORK."""

import json
import sys

got = []


def write_file(path: str, content: str, mode: str = "w") -> str:
    """Write a file."""
    got.append({"path": path, "content": content, "mode": mode})
    return "ok"


def pydantic_ai():
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel

    return Agent(OpenAIChatModel("glm"), tools=[write_file]).run_sync("go").output


def langgraph():
    from langchain_openai import ChatOpenAI
    from langgraph.prebuilt import create_react_agent

    agent = create_react_agent(ChatOpenAI(model="glm", max_retries=0), [write_file])
    return agent.invoke({"messages": [("user", "go")]})["messages"][-1].content


def openai_agents():
    import agents

    agents.set_tracing_disabled(True)
    agents.set_default_openai_api("chat_completions")
    agent = agents.Agent("agent", model="glm", tools=[agents.function_tool(write_file)])
    return agents.Runner.run_sync(agent, "go").final_output


FRAMEWORKS = {"pydantic-ai": pydantic_ai, "LangGraph": langgraph, "Agents SDK": openai_agents}
text = FRAMEWORKS[sys.argv[1]]()
print(json.dumps({"got": got, "text": text}))
