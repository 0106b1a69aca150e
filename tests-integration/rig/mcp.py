"""A small MCP server on standard input and output. A host runs this file as a script."""

import json
import sys
from pathlib import Path
from typing import Any

NAME = "notes"
# Each tool's description and its one argument, which is a string.
TOOLS = {
    "echo": ("Return the text.", "text"),
    "delete": ("Delete a file.", "path"),
    "fail": ("Return the text as an error.", "text"),
}
METHOD_NOT_FOUND = -32601


def listing() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "description": description,
            "inputSchema": {
                "type": "object",
                "properties": {argument: {"type": "string"}},
                "required": [argument],
            },
        }
        for name, (description, argument) in TOOLS.items()
    ]


def call(tool: str, arguments: dict[str, str]) -> dict[str, Any]:
    text, failed = arguments[TOOLS[tool][1]], tool == "fail"
    if tool == "delete":
        try:
            Path(text).unlink()
            text = f"Deleted {text}"
        except OSError as error:
            text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def respond(method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": NAME, "version": "1"}}
            return {"result": about | {"protocolVersion": params["protocolVersion"]}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": listing()}}
        case "tools/call":
            return {"result": call(params["name"], params["arguments"])}
    return {"error": {"code": METHOD_NOT_FOUND, "message": f"There is no method {method}."}}


def main() -> None:
    for message in map(json.loads, sys.stdin):
        if "id" in message:  # a notification has none, and gets no response
            response = respond(message["method"], message.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **response}), flush=True)


if __name__ == "__main__":
    main()
