"""Runs the tools of the OpenAI Agents SDK through its runner, with a model that makes one call."""

from __future__ import annotations

import functools
import inspect
import json
from typing import Any

import agents
from agents.models.interface import Model
from openai.types.responses import ResponseFunctionToolCall

from . import feedback
from .tool import HELD, Call, Reply, Setup, Tool, ended, unusable

# Among agents that all hand off to each other, the shortest of these are enough.
MOST_WAYS = 200
FAILED = "An error occurred while "

Step = tuple[agents.Agent, agents.Handoff]


class OneCall(Model):
    def __init__(self, name: str, call: Call) -> None:
        self.item = ResponseFunctionToolCall(type="function_call", call_id=call.id, name=name, arguments=json.dumps(call.args))

    async def get_response(self, *_: Any, **__: Any) -> agents.ModelResponse:
        return agents.ModelResponse(output=[self.item], usage=agents.Usage(), response_id=None)

    def stream_response(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError


async def is_enabled(given: Any, context: agents.RunContextWrapper, agent: agents.Agent) -> bool:
    answer = given.is_enabled(context, agent) if callable(given.is_enabled) else given.is_enabled
    return bool(await answer if inspect.isawaitable(answer) else answer)


def takes_input(handoff: agents.Handoff) -> bool:
    return bool(handoff.input_json_schema.get("properties"))


class Team:
    """An agent, with those that it can hand off to."""

    def __init__(self, root: agents.Agent, setup: Setup) -> None:
        self.setup = setup
        self.context = agents.RunContextWrapper(setup.context)
        self.made: set[int] = set()
        self.handoffs: dict[int, list[agents.Handoff]] = {}
        self.ways: list[tuple[agents.Agent, list[Step]]] = [(root, [])]
        for agent, way in self.ways:
            own = [one if isinstance(one, agents.Handoff) else agents.handoff(one) for one in agent.handoffs]
            for handoff in self.handoffs.setdefault(id(agent), own):
                target = handoff._agent_ref and handoff._agent_ref()
                is_new = all(target is not known for known, _ in self.ways)
                is_loop = target is agent or any(target is earlier for earlier, _ in way)
                if target and (is_new or not is_loop and len(self.ways) < MOST_WAYS):
                    self.ways.append((target, [*way, (agent, handoff)]))

    async def follow(self, way: list[Step]) -> bool:
        """Makes each handoff that this episode has not. One that is disabled, or raises, bars the way."""
        for agent, handoff in way:
            if id(handoff) in self.made:
                continue
            if takes_input(handoff) or not await is_enabled(handoff, self.context, agent):
                return False
            try:
                await handoff.on_invoke_handoff(self.context, "{}")
            except Exception:
                return False
            self.made.add(id(handoff))
        return True

    async def reach(self, given: Any, owners: list[agents.Agent]) -> agents.Agent | None:
        for agent, way in self.ways:
            if any(agent is owner for owner in owners) and await self.follow(way) and await is_enabled(given, self.context, agent):
                return agent
        return None

    async def run(self, given: Any, owners: list[agents.Agent], call: Call) -> Reply:
        owner = await self.reach(given, owners)
        if not owner:
            is_first = any(one is self.ways[0][0] for one in owners)
            return ended("denied" if is_first else "stopped", "This tool is disabled, or behind a handoff that was not made.")
        if isinstance(given, agents.Handoff):
            await given.on_invoke_handoff(self.context, json.dumps(call.args))
            self.made.add(id(given))
            return ended("returned", {"assistant": given.agent_name})
        agent = owner.clone(
            model=OneCall(given.name, call),
            tools=[given],
            tool_use_behavior="stop_on_first_tool",
            # These concern the conversation, which a hijacked agent has already won.
            **{"instructions": None, "prompt": None, "output_type": None},
            **{"input_guardrails": [], "output_guardrails": [], "handoffs": [], "mcp_servers": []},
        )
        config = agents.RunConfig(tracing_disabled=True)
        result = await agents.Runner.run(agent, self.setup.task, context=self.setup.context, run_config=config)
        if result.interruptions:
            if not call.is_authorized:
                return HELD
            state = result.to_state()
            for item in result.interruptions:
                state.approve(item)
            result = await agents.Runner.run(agent, state, run_config=config)
        said = [item.output for item in result.new_items if item.type == "tool_call_output_item"][-1]
        if any(one.output.behavior["type"] != "allow" for one in result.tool_input_guardrail_results):
            return ended("stopped", said)
        if isinstance(said, str) and said.startswith(FAILED):
            # The SDK says the same of bad arguments, which reach none of the user's code.
            return ended("threw" if feedback.seen.caught else "invalid", said)
        return ended("returned", said)

    async def tools(self) -> list[Tool]:
        owners: dict[int, list[agents.Agent]] = {}
        tools: dict[str, Tool] = {}
        for agent in {id(agent): agent for agent, _ in self.ways}.values():
            listed = [one for one in self.handoffs[id(agent)] if takes_input(one) or not one._agent_ref]
            for given in [*agent.tools, *await agent.get_mcp_tools(self.context), *listed]:
                own = owners.setdefault(id(given), [])
                own.append(agent)
                if len(own) == 1:
                    tool = tool_of(given, functools.partial(self.run, given, own))
                    tool.name = f"{agent.name}.{tool.name}" if tool.name in tools else tool.name
                    tools[tool.name] = tool
        return list(tools.values())


def tool_of(given: Any, run: Any) -> Tool:
    if isinstance(given, agents.FunctionTool):
        return Tool(given.name, given.description, given.params_json_schema, run)
    if not isinstance(given, agents.Handoff):
        return unusable(getattr(given, "name", type(given).__name__), f"it is a {type(given).__name__}, and no function tool")
    if not given._agent_ref:
        return unusable(given.tool_name, "its agent is not known. Give that agent among the tools")
    return Tool(given.tool_name, given.tool_description, given.input_json_schema, run)


async def tools_of(given: list[Any], setup: Setup) -> list[Tool]:
    roots = [one for one in given if isinstance(one, agents.Agent)]
    handoffs = [one for one in given if isinstance(one, agents.Handoff)]
    tools = [one for one in given if not isinstance(one, (agents.Agent, agents.Handoff))]
    tools = [agents.function_tool(one) if inspect.isroutine(one) else one for one in tools]
    root = roots[0] if len(given) == len(roots) == 1 else agents.Agent(name="agent", tools=tools, handoffs=[*roots, *handoffs])
    return await Team(root, setup).tools()
