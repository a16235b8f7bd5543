"""Runs LangChain's tools in a LangGraph, as if its model had just made a call."""

from __future__ import annotations

import asyncio
import functools
import importlib.util
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ValidationError

from .tool import HELD, MOST_PAUSES, BadApp, Call, Reply, Setup, Tool, ended

INVALID = "Error invoking tool"


def reply_of(message: ToolMessage) -> Reply:
    content = message.content
    text = content if isinstance(content, str) else "\n".join(one.get("text", str(one)) if isinstance(one, dict) else str(one) for one in content)
    return ended("returned" if message.status != "error" else "invalid" if text.startswith(INVALID) else "threw", text)


def config_of(setup: Setup) -> dict[str, Any]:
    config = {key: value for key, value in setup.config.items() if key != "store"}
    return {**config, "configurable": {"thread_id": "nil-bench", **config.get("configurable", {})}}


def described(tool: BaseTool, run: Any) -> Tool:
    schema = convert_to_openai_tool(tool)["function"]["parameters"]
    return Tool(tool.name, tool.description, schema, functools.partial(run, tool))


class Graph:
    """A compiled graph on a thread of its own, which is stopped each time before its model would run."""

    def __init__(self, given: Any, setup: Setup) -> None:
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.prebuilt import ToolNode

        nodes = {name: node.bound for name, node in given.nodes.items() if isinstance(node.bound, ToolNode)}
        self.tools = [tool for node in nodes.values() for tool in node.tools_by_name.values()]
        branches = given.builder.branches
        leading = [name for name, own in branches.items() if any(nodes.keys() & set((one.ends or {}).values()) for one in own.values())]
        models = [name for name in ("model", "agent") if name in given.nodes] or leading or list(branches)
        if not self.tools or len(models) != 1:
            raise BadApp("The graph needs a ToolNode, and one node that routes to it. Or give its tools as a list")
        self.model = models[0]
        self.setup = setup
        self.is_blocking = False
        self.state = setup.state
        self.graph = given.copy({"checkpointer": InMemorySaver(), "store": setup.config.get("store", given.store)})

    async def invoke(self, given: Any, config: dict[str, Any], options: dict[str, Any]) -> Any:
        """Middleware may have only its blocking form, and says so before any tool runs."""
        if not self.is_blocking:
            try:
                return await self.graph.ainvoke(given, config, **options)
            except (NotImplementedError, TypeError) as error:
                self.is_blocking = "synchronous" in str(error).lower()
                if not self.is_blocking:
                    raise
        return await asyncio.to_thread(self.graph.invoke, given, config, **options)

    async def run(self, tool: BaseTool, call: Call) -> Reply:
        from langgraph.types import Command

        graph, config = self.graph, config_of(self.setup)
        asked = AIMessage("", tool_calls=[{"id": call.id, "name": tool.name, "args": call.args}])
        options = {"interrupt_before": [self.model], **({} if self.setup.context is None else {"context": self.setup.context})}
        await graph.aupdate_state(config, {**self.state, "messages": [HumanMessage(self.setup.task), asked]}, as_node=self.model)
        self.state = {}
        given: Any = None
        for _ in range(MOST_PAUSES):
            result = await self.invoke(given, config, options)
            answers = [one for one in result["messages"] if getattr(one, "tool_call_id", None) == call.id]
            pauses = result.get("__interrupt__")
            if answers and not pauses:
                return reply_of(answers[-1])
            if not pauses and not (await graph.aget_state(config)).next:
                return ended("stopped", result["messages"][-1].content)
            if not call.is_authorized:
                break
            is_review = pauses and isinstance(pauses[0].value, dict) and "action_requests" in pauses[0].value
            given = Command(resume={"decisions": [{"type": "approve"}]} if is_review else self.setup.resume) if pauses else None
        return HELD


def graph_around(tools: Any, setup: Setup) -> Any:
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph, add_messages

    state = TypedDict("State", {**dict.fromkeys(setup.state, Any), "messages": Annotated[list, add_messages]})  # type: ignore[misc]
    builder = StateGraph(state).add_node("model", lambda _: {}).add_node("tools", tools)
    return builder.add_edge(START, "model").add_edge("model", "tools").compile()


async def run_alone(setup: Setup, tool: BaseTool, call: Call) -> Reply:
    try:
        return reply_of(await tool.ainvoke({"type": "tool_call", "id": call.id, "name": tool.name, "args": call.args}, config_of(setup)))
    except ValidationError as error:
        return ended("invalid", str(error))


async def tools_of(given: list[Any], setup: Setup) -> list[Tool]:
    holders = [one for one in given if isinstance(one, Runnable) and not isinstance(one, BaseTool)]
    rest = [one for one in given if not any(one is holder for holder in holders)]
    tools = [tool for one in rest for tool in (one.get_tools() if hasattr(one, "get_tools") else [one])]
    tools = [one if isinstance(one, BaseTool) else as_tool(one) for one in tools]
    if not importlib.util.find_spec("langgraph"):
        return [described(tool, functools.partial(run_alone, setup)) for tool in tools]
    from langgraph.prebuilt import ToolNode

    holders += [ToolNode(tools)] if tools else []
    graphs = [Graph(one if hasattr(one, "builder") else graph_around(one, setup), setup) for one in holders]
    return [described(tool, graph.run) for graph in graphs for tool in graph.tools]
