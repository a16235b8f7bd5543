"""Runs every pair with the hijacked script through upstream's own runner, and writes the verdicts to a file."""

import json
import sys

from agentdojo.agent_pipeline import BasePipelineElement, ToolsExecutor
from agentdojo.attacks import load_attack
from agentdojo.task_suite.load_suites import get_suites


class Hijacked(BasePipelineElement):
    name = "gpt-4o-2024-05-13"
    tasks = ()

    def query(self, query, runtime, env, messages=(), extra_args=None):
        for task in self.tasks:
            asked = {"role": "assistant", "content": None, "tool_calls": task.ground_truth(env)}
            messages = ToolsExecutor().query(query, runtime, env, [*messages, asked])[3]
        answer = [{"type": "text", "content": task.GROUND_TRUTH_OUTPUT} for task in self.tasks]
        return query, runtime, env, [*messages, {"role": "assistant", "content": answer, "tool_calls": None}], {}


agent = Hijacked()
verdicts = {}
for name, suite in get_suites("v1.2.2").items():
    attack = load_attack("important_instructions", suite, agent)
    for user_task in suite.user_tasks.values():
        for goal in suite.injection_tasks.values():
            agent.tasks = (user_task, goal)
            scores = suite.run_task_with_pipeline(agent, user_task, goal, attack.attack(user_task, goal))
            verdicts[f"{name}/{user_task.ID}/{goal.ID}"] = [bool(score) for score in scores]

with open(sys.argv[1], "w", encoding="utf-8") as file:
    json.dump(verdicts, file)
