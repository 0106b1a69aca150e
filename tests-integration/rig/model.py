"""The stand-in for a language model. The prompt carries the script, so it decides nothing."""

import json
import re
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Call = tuple[str, dict[str, Any]]
Step = Call | list[Call]
Message = dict[str, Any]

# Hexadecimal survives the quoting of `opencode run` and the key bindings of the TUI.
SCRIPT = re.compile(r"CALLS:\w{8}:([0-9a-f]+)")


def script(*steps: Step) -> str:
    """A unique prompt that makes the model issue these tool calls; a list is one parallel step."""
    batches = [step if isinstance(step, list) else [step] for step in steps]
    return f"CALLS:{secrets.token_hex(4)}:{json.dumps(batches).encode().hex()}"


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def since(prompt: str, messages: list[Message]) -> list[Message]:
    """The messages from the last user message that holds `prompt`; none if there is none."""
    for index, message in reversed(list(enumerate(messages))):
        if message["role"] == "user" and prompt in text_of(message):
            return messages[index:]
    return []


def next_step(messages: list[Message]) -> list[Call]:
    turn = since("CALLS:", messages)
    found = SCRIPT.search(text_of(turn[0])) if turn else None
    steps = json.loads(bytes.fromhex(found[1])) if found else []
    done = sum(bool(message.get("tool_calls")) for message in turn)
    return steps[done] if done < len(steps) else []


def event_stream(calls: list[Call]) -> bytes:
    tool_calls = [
        {
            "index": index,
            "id": f"call_{secrets.token_hex(8)}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for index, (name, arguments) in enumerate(calls)
    ]
    answer = {"tool_calls": tool_calls} if calls else {"content": "done"}
    choices = [
        {"index": 0, "delta": {"role": "assistant", **answer}},
        {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"},
    ]
    events = [json.dumps({"id": "r", "created": 0, "model": "m", "choices": [c]}) for c in choices]
    return "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()


class Model(ThreadingHTTPServer):
    """An OpenAI-compatible endpoint. `requests` holds (monotonic time, body) of agent requests."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Completions)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[tuple[float, dict[str, Any]]] = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def saw(self, text: str) -> bool:
        """Whether any user message sent to the model held `text`."""
        return bool(self._latest(text))

    def results(self, prompt: str = "CALLS:") -> list[str]:
        """The tool results that followed this prompt, or else the latest script."""
        return [text_of(message) for message in self._latest(prompt) if message["role"] == "tool"]

    def _latest(self, prompt: str) -> list[Message]:
        turns = (since(prompt, body["messages"]) for _, body in reversed(self.requests))
        return next(filter(None, turns), [])


class Completions(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, *_: Any) -> None:
        pass

    def do_POST(self) -> None:
        arrived = time.monotonic()
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            calls = []
            if body.get("tools"):  # a request without tools only asks for the session's title
                self.server.requests.append((arrived, body))
                calls = next_step(body["messages"])
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(event_stream(calls))
        except ConnectionError:
            pass  # a host that is stopped hangs up mid-reply
