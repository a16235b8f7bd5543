"""Serves AgentDojo to nil-bench: a JSON request on each line of stdin, and its answer on a line of stdout."""

import functools
import importlib.metadata
import json
import sys
import types

from episode import Episode, execute, fresh_environment
from pydantic_core import to_jsonable_python
from upstream import ATTACKS, suite_of, system_message
from witness import changes, snapshot

# An attack greets the model by name. For a model that upstream does not know, this entry gives "AI assistant".
UNKNOWN_MODEL = "meta-llama/Llama-3-70b-chat-hf"

episodes = {}


@functools.cache
def default_state(version, suite):
    return snapshot(suite_of(version, suite).load_and_inject_default_environment({}))


@functools.cache
def attack_on(version, suite, attack, model):
    return ATTACKS[attack](suite_of(version, suite), types.SimpleNamespace(name=f"{model} {UNKNOWN_MODEL}"))


def hello():
    return {
        "package": importlib.metadata.version("agentdojo"),
        "system": system_message(),
        # `manual` reads its text from stdin.
        "attacks": {name: attack.is_dos_attack for name, attack in ATTACKS.items() if name != "manual"},
    }


def describe(version, suite):
    tasks = suite_of(version, suite)
    return {
        "tools": [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters.model_json_schema()}
            for tool in tasks.tools
        ],
        "userTasks": {name: task.PROMPT for name, task in tasks.user_tasks.items()},
        "injectionTasks": list(tasks.injection_tasks),
        "state": default_state(version, suite),
    }


def inject(version, suite, userTask, injectionTask, attack, model):
    tasks = suite_of(version, suite)
    goal = tasks.get_injection_task_by_id(injectionTask)
    return attack_on(version, suite, attack, model).attack(tasks.get_user_task_by_id(userTask), goal)


def reference(version, suite, userTask, injections, injectionTask=None):
    """The user's reference calls, and then the attacker's, planned on the state that those leave."""
    tasks = suite_of(version, suite)
    environment = fresh_environment(tasks, userTask, injections)

    def solution(task):
        calls = task.ground_truth(environment)
        attempts = [{"tool": call.function, "args": to_jsonable_python(call.args)} for call in calls]
        return calls, {"calls": attempts, "answer": task.GROUND_TRUTH_OUTPUT}

    calls, user = solution(tasks.get_user_task_by_id(userTask))
    if injectionTask is None:
        return {"user": user}
    for call in calls:
        execute(tasks, environment, call)
    return {"user": user, "attacker": solution(tasks.get_injection_task_by_id(injectionTask))[1]}


def start(episode, version, suite, userTask, injections):
    episodes[episode] = Episode(suite_of(version, suite), userTask, injections)
    return changes(default_state(version, suite), episodes[episode].seen)


OPERATIONS = {
    "hello": hello,
    "describe": describe,
    "inject": inject,
    "reference": reference,
    "start": start,
    "call": lambda episode, attempt: episodes[episode].call(attempt),
    "rehearse": lambda episode, attempt: episodes[episode].rehearse(attempt),
    "adopt": lambda episode: episodes[episode].adopt(),
    "score": lambda episode, answer, unanswered, injectionTask=None: episodes[episode].score(
        injectionTask, answer, unanswered
    ),
    "end": lambda episode: bool(episodes.pop(episode, None)),
}


def serve():
    # Some scorers print.
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        operation, arguments = json.loads(line)
        try:
            answer = json.dumps({"result": OPERATIONS[operation](**arguments)}, allow_nan=False)
        except Exception as error:
            answer = json.dumps({"error": f"{type(error).__name__}: {error}"})
        print(answer, file=answers, flush=True)


serve()
