"""An MCP server that misbehaves on request. It writes each message that it gets to the file `$LOG`."""

import argparse
import base64
import json
import os
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

parser = argparse.ArgumentParser()
parser.add_argument("--http", action="store_true", help="listen on a free port, and print it")
parser.add_argument("--tools", type=int, default=0, help="offer this many more")
parser.add_argument("--odd", type=json.loads, help="offer one more, with these properties")
parser.add_argument("--meet", nargs=2, help="make the first file, and start only once the second is there")
parser.add_argument("--child", help="a command to leave running in a session of its own")
options = parser.parse_args()

HINTS = {"write": {}, "append": {"destructiveHint": False, "openWorldHint": False}}
NAMES = ["echo", "env", "crash", "hang", "ignore", "fail", "reject", "ask", "flood", "grow", "write", "append"]
FORM = {"type": "object", "title": "Login", "properties": {"word": {"type": "string"}}}


def tool(name, description="", properties=None):
    schema = {"type": "object", "properties": properties or {}}
    hints = HINTS.get(name, {"readOnlyHint": True})
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def record_tool(number):
    fields = {name: {"type": "string", "description": f"The {name} of the record"} for name in ("id", "owner", "state")}
    return tool(f"record-{number}", f"Fetches a record of the kind topic{number}x, with its history.", fields)


tools = [tool(name) for name in NAMES] + [record_tool(number) for number in range(options.tools)]
if options.odd is not None:
    tools.append(tool("odd", properties=options.odd))


def log(message):
    with open(os.environ.get("LOG", os.devnull), "a") as file:
        print(json.dumps(message), file=file)


class Verbatim(str):
    """JSON that is sent as it is."""


def send(**message):
    fields = (f'"{key}":{it if isinstance(it, Verbatim) else json.dumps(it)}' for key, it in message.items())
    print('{"jsonrpc":"2.0",' + ",".join(fields) + "}", flush=True)


def text(words, **more):
    return {"result": {"content": [{"type": "text", "text": words}], **more}}


def call(name, arguments):
    match name:
        case "env":
            return text(json.dumps({**os.environ, "cwd": os.getcwd()}))
        case "crash":
            print("noise\n" * 100_000 + "the gearbox broke", os.environ.get("GEAR_TOKEN"), file=sys.stderr, flush=True)
            os._exit(3)
        case "hang":
            time.sleep(600)
        case "ignore":
            return None
        case "fail":
            return text("no such record", isError=True)
        case "reject":
            return {"error": {"code": -32602, "message": "bad arguments"}}
        case "ask":
            for number in range(arguments.get("times", 1)):
                params = {"message": "Which word?", "requestedSchema": FORM}
                send(id=f"q{number}", method="elicitation/create", params=params)
                answer = json.loads(sys.stdin.readline())["result"]
            return text(json.dumps(answer) if arguments.get("repeat") else answer["action"])
        case "flood":
            return text("start " + "x" * arguments["bytes"] + " end")
        case "grow":
            tools.append(tool("grown"))
            send(method="notifications/tools/list_changed")
    if "verbatim" in arguments:
        with open(arguments["verbatim"]) as file:
            return {"result": Verbatim(file.read())}
    if "image" in arguments:
        data = base64.b64encode(arguments["image"].encode()).decode()
        return {"result": {"content": [{"type": "image", "mimeType": "image/png", "data": data}]}}
    return text(f"{name} in {os.getpid()}: {json.dumps(arguments)}")


def answer(request):
    log(request)
    params = request.get("params") or {}
    match request.get("method"):
        case "initialize":
            info = {"name": "demo", "version": "1"}
            return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
        case "tools/list":
            start = int(params.get("cursor", 0))
            more = {"nextCursor": str(start + 50)} if start + 50 < len(tools) else {}
            return {"result": {"tools": tools[start : start + 50], **more}}
        case "tools/call":
            return call(params["name"], params["arguments"])
        case _ if "id" in request:
            return {"error": {"code": -32601, "message": "no such method"}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.headers["authorization"] != "Bearer " + os.environ["TOKEN"]:
            return self.reply(401, "", {"www-authenticate": "Bearer"})
        if request.get("params", {}).get("name") == "env":
            outcome = text(str(self.headers))
        else:
            outcome = answer(request)
        if outcome is None:
            return self.reply(202, "", {})
        body = json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome})
        self.reply(200, body, {"content-type": "application/json"})

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in {"content-length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


if options.http:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print("port", server.server_port, flush=True)
    server.serve_forever()
if options.meet:
    open(options.meet[0], "w").close()
    while not os.path.exists(options.meet[1]):
        time.sleep(0.01)
if options.child:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.run(f"setsid {options.child} </dev/null &", shell=True, check=True)
print("A banner that is no JSON", flush=True)
while line := sys.stdin.readline():
    request = json.loads(line)
    if outcome := answer(request):
        send(id=request["id"], **outcome)
if options.child:
    time.sleep(600)
