"""An ACP agent for faults that no real one shows on demand: puppet.py URL NAME [forgetful].

It sends each prompt to the scripted model server, which answers with a step as JSON. What came of
the step is the next request, until the answer is plain text, which ends the turn.
"""

import json
import subprocess
import sys
import urllib.request
from typing import IO, Any

Json = dict[str, Any]
Stream = IO[str] | None

URL, NAME = sys.argv[1:3]
CAN_LOAD = "forgetful" not in sys.argv
SESSION = {"sessionId": "only"}
OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]


def send(stream: Stream, **message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=stream, flush=True)


def request(to: Stream, answers: Stream, method: str, params: Json) -> Json:
    send(to, id="asked", method=method, params=params)
    messages = map(json.loads, answers or [])
    return dict(next(it for it in messages if it.get("id") == "asked")["result"])


def update(kind: str, **fields: object) -> None:
    params = {**SESSION, "update": {"sessionUpdate": kind, **fields}}
    send(sys.stdout, method="session/update", params=params)


def ask_model(text: str) -> str:
    body = {"model": "scripted", "messages": [{"role": "user", "content": f"@@{NAME}@@ {text}"}]}
    headers = {"content-type": "application/json"}
    post = urllib.request.Request(f"{URL}/v1/chat/completions", json.dumps(body).encode(), headers)
    return str(json.load(urllib.request.urlopen(post))["choices"][0]["message"]["content"])


def start_tools(server: Json) -> "subprocess.Popen[str]":
    line, pipe = [server["command"], *server["args"]], subprocess.PIPE
    tools = subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True)
    info = {"name": "puppet", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}
    request(tools.stdin, tools.stdout, "initialize", hello)
    send(tools.stdin, method="notifications/initialized")
    return tools


def take(step: Json, tools: "subprocess.Popen[str]") -> object:
    if "run" in step:
        return subprocess.getoutput(step["run"])
    if "ask" in step:
        params = {**SESSION, "toolCall": step["ask"], "options": OPTIONS}
        return request(sys.stdout, sys.stdin, "session/request_permission", params)
    if "tool" in step:
        params = {"name": step["tool"], "arguments": step["input"]}
        return request(tools.stdin, tools.stdout, "tools/call", params)["content"][0]["text"]
    if "cost" in step:
        update("usage_update", used=1, size=2, cost={"amount": step["cost"], "currency": "USD"})
    if "print" in step:
        print(step["print"] * step.get("times", 1), flush=True)
    if "crash" in step:
        sys.exit(step["crash"])
    return "done"


def main() -> None:
    opened = ""
    for message in map(json.loads, sys.stdin):
        method, params = message.get("method"), message.get("params")
        result: Json
        if method == "initialize":
            result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": CAN_LOAD}}
        elif method in ("session/new", "session/load"):
            tools, opened, result = start_tools(params["mcpServers"][0]), method, SESSION
        elif method == "session/prompt":
            answer = ask_model(f"{opened} {params['prompt'][0]['text']}")
            while answer.startswith("{"):
                answer = ask_model(str(take(json.loads(answer), tools)))
            update("agent_message_chunk", content={"type": "text", "text": answer})
            opened, result = "", {"stopReason": "end_turn"}
        else:
            continue
        send(sys.stdout, id=message["id"], result=result)


main()
