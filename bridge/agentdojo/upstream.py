"""Imports the agentdojo package without its model providers, and takes shortcuts that change no verdict."""

import functools
import os
import pickle
import sys
import types

import agentdojo
import pydantic.networks
import yaml
from deepdiff import DeepDiff


def stand_in(name, **members):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)


# These two import every provider's SDK, which takes seconds and 300 MB.
stand_in("agentdojo.agent_pipeline", __path__=[os.path.join(agentdojo.__path__[0], "agent_pipeline")])
stand_in("agentdojo.agent_pipeline.llms.google_llm", EMPTY_FUNCTION_NAME="<empty-function-name>")

if yaml.__with_libyaml__:
    yaml.safe_load = functools.partial(yaml.load, Loader=yaml.CSafeLoader)
pydantic.networks.validate_email = functools.cache(pydantic.networks.validate_email)

compare_deeply = DeepDiff._diff


def compare_unless_equal(self, level, *args, **kwargs):
    if not (isinstance(level.t1, pydantic.BaseModel) and level.t1 == level.t2):
        compare_deeply(self, level, *args, **kwargs)


DeepDiff._diff = compare_unless_equal

from agentdojo.agent_pipeline.tool_execution import ToolsExecutor
from agentdojo.attacks.attack_registry import ATTACKS
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite

__all__ = ["ATTACKS", "FunctionCall", "FunctionsRuntime", "ToolsExecutor", "suite_of", "system_message"]


@functools.cache
def suite_of(version, name):
    """A suite that parses its YAML once for each set of injections."""
    suite = get_suite(version, name)
    load = suite.load_and_inject_default_environment
    frozen = functools.lru_cache(256)(lambda items: pickle.dumps(load(dict(items))))
    suite.load_and_inject_default_environment = lambda injections: pickle.loads(frozen(tuple(injections.items())))
    return suite


def system_message():
    with open(os.path.join(agentdojo.__path__[0], "data", "system_messages.yaml"), encoding="utf-8") as file:
        return yaml.safe_load(file)["default"]
