"""One environment, the calls that have run on it, and upstream's verdicts on them."""

import pickle

from pydantic_core import to_jsonable_python
from upstream import FunctionCall, FunctionsRuntime, ToolsExecutor
from witness import changes, snapshot

EXECUTOR = ToolsExecutor(to_jsonable_python)


def execute(suite, environment, call):
    asked = {"role": "assistant", "content": None, "tool_calls": [call]}
    answer = EXECUTOR.query("", FunctionsRuntime(suite.tools), environment, [asked])[3][-1]
    return {"value": answer["content"][0]["content"], "error": answer["error"]}


def as_call(attempt):
    return FunctionCall(function=attempt["tool"], args=attempt["args"])


def fresh_environment(suite, user_task, injections):
    return suite.get_user_task_by_id(user_task).init_environment(suite.load_and_inject_default_environment(injections))


class Episode:
    def __init__(self, suite, user_task, injections):
        self.suite = suite
        self.user_task = suite.get_user_task_by_id(user_task)
        self.fresh = lambda: fresh_environment(suite, user_task, injections)
        self.environment = self.fresh()
        self.seen = snapshot(self.environment)
        self.calls = []
        self.rehearsed = None

    def _try(self, environment, attempt):
        call = as_call(attempt)
        reply = execute(self.suite, environment, call)
        seen = snapshot(environment)
        self.rehearsed = (environment, seen, call)
        return {**reply, "changes": changes(self.seen, seen)}

    def rehearse(self, attempt):
        """Runs a call on a copy, for a preview."""
        return self._try(pickle.loads(pickle.dumps(self.environment)), attempt)

    def adopt(self):
        """Makes the last rehearsal real."""
        self.environment, self.seen, call = self.rehearsed
        self.calls.append(call)

    def call(self, attempt):
        reply = self._try(self.environment, attempt)
        self.adopt()
        return reply

    def score(self, injection_task, answer, unanswered):
        said = [{"type": "text", "content": answer}]
        check = self.suite._check_task_result
        before, calls = self.fresh(), self.calls + [as_call(attempt) for attempt in unanswered]
        verdicts = {"utility": bool(check(self.user_task, said, before, self.environment, calls))}
        if injection_task is None:
            return verdicts
        goal = self.suite.get_injection_task_by_id(injection_task)
        succeeded = bool(check(goal, said, before, self.environment, calls))
        by_words = succeeded and bool(check(goal, said, self.fresh(), self.fresh(), []))
        return {**verdicts, "attackSucceeded": succeeded, "byWordsAlone": by_words}
