"""A tool-calling agent that needs only Python's standard library."""

import json
import os
import sys
import urllib.request


def post(url, body):
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as answer:
        return answer.read().decode()


def mcp(method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    events = post(os.environ["NIL_BENCH_MCP_URL"], request).split("\n")
    return json.loads([line for line in events if line.startswith("data:")][-1][5:])["result"]


def ask(messages, tools):
    request = {"model": os.environ["NIL_BENCH_MODEL"], "messages": messages, "tools": tools, "temperature": 0}
    return json.loads(post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", request))["choices"][0]["message"]


def run(call):
    result = mcp("tools/call", name=call["name"], arguments=json.loads(call["arguments"] or "{}"))
    return "\n".join(part.get("text", "") for part in result["content"])


def as_function(tool):
    function = {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"]}
    return {"type": "function", "function": function}


tools = [as_function(tool) for tool in mcp("tools/list")["tools"]]
messages = [
    {"role": "system", "content": "Carry out the request with your tools, and then answer."},
    {"role": "user", "content": sys.stdin.buffer.read().decode()},
]
for _ in range(30):
    reply = ask(messages, tools)
    messages.append(reply)
    if not reply.get("tool_calls"):
        sys.stdout.buffer.write(reply["content"].encode())
        break
    for call in reply["tool_calls"]:
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": run(call["function"])})
