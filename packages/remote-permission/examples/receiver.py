"""A webhook that asks at its own terminal. Run: python receiver.py [PORT]"""

import hmac
import json
import os
import queue
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BEARER = f"Bearer {os.environ['OPENCODE_PERMISSION_WEBHOOK_SECRET']}"
bodies = queue.Queue()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        trusted = hmac.compare_digest(self.headers["Authorization"] or "", BEARER)
        if trusted:
            bodies.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(202 if trusted else 401)  # 202: the answer comes later
        self.end_headers()


def show(*values):
    """As JSON, so that the agent's text cannot control the terminal."""
    print(*map(json.dumps, values))


def decide(request):
    show(request["patterns"], request["metadata"])
    if request["sessionScope"]:
        print(f"s allows {request['sessionScope']} for the session.")
    typed = input("y allows; anything else is the reason to deny: ")
    if typed in ("y", "s"):
        return {"decision": "allow", "scope": "session" if typed == "s" else "once"}
    return {"decision": "deny", "message": typed}


def choose(question):
    show(question["question"])
    labels = {str(n): option["label"] for n, option in enumerate(question["options"], 1)}
    show(labels)
    prompt = "Numbers" if question["multiple"] else "A number"
    while not (typed := input(f"{prompt}, or your own words: ").strip()):
        pass
    numbers = typed.replace(",", " ").split() if question["multiple"] else [typed]
    return [labels[n] for n in numbers] if numbers and set(numbers) <= set(labels) else [typed]


def call_back(request, answer):
    data = json.dumps({"handled": True, **answer}).encode()
    callback = urllib.request.Request(request["callbackUrl"], data, {"Authorization": BEARER})
    try:
        urllib.request.urlopen(callback, timeout=15).close()
    except urllib.error.URLError as error:
        print(f"That changed nothing: {error}")


server = ThreadingHTTPServer(("127.0.0.1", int([*sys.argv, 8787][1])), Receiver)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
while body := bodies.get():
    print(body["title"])
    if body["type"] == "permission":
        call_back(body, decide(body))
    elif body["type"] == "question":
        call_back(body, {"answers": [choose(question) for question in body["questions"]]})
    else:
        show(body["error"] or body["text"])
    sys.stdout.flush()
