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
requests = queue.Queue()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        trusted = hmac.compare_digest(self.headers["Authorization"] or "", BEARER)
        if trusted:
            requests.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(202 if trusted else 401)  # 202: the answer comes later
        self.end_headers()


server = ThreadingHTTPServer(("127.0.0.1", int([*sys.argv, 8787][1])), Receiver)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
while request := requests.get():
    details = json.dumps([request["patterns"], request["metadata"]])
    typed = input(f"{request['title']}\n{details}\ny allows; anything else is the reason to deny: ")
    answer = {"handled": True, "decision": "allow" if typed == "y" else "deny", "message": typed}
    callback = urllib.request.Request(
        request["callbackUrl"], json.dumps(answer).encode(), {"Authorization": BEARER}
    )
    try:
        urllib.request.urlopen(callback, timeout=15).close()
    except urllib.error.URLError as error:
        print(f"That changed nothing: {error}")
