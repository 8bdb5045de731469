"""Checks trajectories with Harbor's own models, and writes one with them: atif.py WHEEL OUT FILE..."""

import json
import sys
import types
from pathlib import Path

wheel, out, *files = sys.argv[1:]
# The package's own __init__ loads all of Harbor, and the models need only pydantic.
sys.modules["harbor"] = types.ModuleType("harbor")
sys.modules["harbor"].__path__ = [str(Path(wheel, "harbor"))]

from harbor.models import trajectories as atif

for file in files:
    atif.Trajectory.model_validate_json(Path(file).read_text())


def agent_step(number, name, content, extra=None, **more):
    return atif.Step(
        step_id=number,
        source="agent",
        message="",
        tool_calls=[atif.ToolCall(tool_call_id="1", function_name=name, arguments={"n": number})],
        observation=atif.Observation(
            results=[atif.ObservationResult(source_call_id="1", content=content, extra=extra)]
        ),
        metrics=atif.Metrics(prompt_tokens=90, completion_tokens=10),
        **more,
    )


tool = {"name": "edit", "parameters": {"type": "object", "required": ["text"]}}
agent = atif.Agent(
    name="a",
    version="1",
    model_name="glm",
    tool_definitions=[{"type": "function", "function": tool}],
)
image = atif.ContentPart(type="image", source={"media_type": "image/png", "path": "a.png"})
trajectory = atif.Trajectory(
    agent=agent,
    steps=[
        agent_step(1, "old", "Copied.", is_copied_context=True),
        atif.Step(step_id=2, source="user", message=[image]),
        agent_step(3, "edit", "No text.", {"is_error": True}),
    ],
    subagent_trajectories=[
        atif.Trajectory(trajectory_id="s", agent=agent, steps=[agent_step(1, "edit", "Fine.")])
    ],
)
Path(out).write_text(json.dumps(trajectory.to_json_dict(), indent=2))
print(len(files))
