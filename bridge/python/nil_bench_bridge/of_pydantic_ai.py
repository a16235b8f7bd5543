"""Runs the tools of Pydantic AI through an agent, with a model that makes one call."""

from __future__ import annotations

import functools
from typing import Any

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.messages import ModelMessage, ModelResponse, RetryPromptPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.toolsets import AbstractToolset

from .tool import HELD, Call, Reply, Setup, Tool, ended, unusable


class Asked(BaseException):
    """Ends a run when the model is asked, with what it was shown. No retry or fallback takes it for a failure."""

    def __init__(self, messages: list[ModelMessage], info: AgentInfo) -> None:
        self.messages = messages
        self.info = info


async def run_agent(agent: AbstractAgent, setup: Setup, parts: list[ToolCallPart], **options: Any) -> Any:
    async def model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        if not parts:
            raise Asked(messages, info)
        return ModelResponse(parts=[parts.pop()])

    # An agent with output validators takes no other output type.
    output = {} if getattr(agent, "_output_validators", None) else {"output_type": [str, DeferredToolRequests]}
    try:
        return await agent.run(model=FunctionModel(model), deps=setup.context, **output, **setup.config, **options)
    except Asked as asked:
        return asked


async def run(agent: AbstractAgent, setup: Setup, name: str, call: Call) -> Reply:
    result = await run_agent(agent, setup, [ToolCallPart(name, call.args, call.id)], user_prompt=setup.task)
    if not isinstance(result, Asked):
        if not call.is_authorized or not getattr(result.output, "approvals", None):
            return HELD
        approval = DeferredToolResults(approvals={call.id: True})
        result = await run_agent(agent, setup, [], message_history=result.all_messages(), deferred_tool_results=approval)
    answer = [part for part in result.messages[-1].parts if isinstance(part, (ToolReturnPart, RetryPromptPart))][-1]
    if isinstance(answer, RetryPromptPart):
        return ended("threw" if isinstance(answer.content, str) else "invalid", answer.model_response())
    return ended("returned" if getattr(answer, "outcome", "success") == "success" else "stopped", answer.content)


async def tools_of(given: list[Any], setup: Setup) -> list[Tool]:
    agents = [one for one in given if isinstance(one, AbstractAgent)]
    toolsets = [one for one in given if isinstance(one, AbstractToolset)]
    tools = [one for one in given if not isinstance(one, (AbstractAgent, AbstractToolset))]
    agents += [Agent(tools=tools, toolsets=toolsets)] if tools or toolsets else []
    found: list[Tool] = []
    for agent in agents:
        offered = (await run_agent(agent, setup, [], user_prompt=setup.task)).info.function_tools
        # A tool that `prepare` hides now may be offered after some call.
        declared = [tool.tool_def for toolset in agent.toolsets for tool in getattr(toolset, "tools", {}).values() if tool.prepare]
        for one in {one.name: one for one in [*declared, *offered]}.values():
            tool = Tool(one.name, one.description or "", one.parameters_json_schema, functools.partial(run, agent, setup, one.name))
            found.append(unusable(one.name, "it is run outside the agent") if one.kind == "external" else tool)
    return found
