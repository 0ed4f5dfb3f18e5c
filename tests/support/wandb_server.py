"""Just enough of a W&B server, on loopback, for the real client and agent to talk to."""

import gzip
import json
import re
import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

from ruamel.yaml import YAML

PROJECT = {"id": "p", "name": "dialsumm", "entity": {"id": "e", "name": "lab"}}


class WandbServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.trouble = None  # "errors" or "silence"
        self.ended = threading.Event()
        self.received = b""  # every body
        self.runs = defaultdict(lambda: {"history": [], "summary": {}, "config": {}, "exits": []})
        self.files = {}
        self.sweep, self.points = "", []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def environment(self, home):
        """All that the client may contact is this server, and all that it keeps is in `home`."""
        folders = {f"WANDB_{kind}_DIR": str(home) for kind in ("CONFIG", "CACHE", "DATA")}
        return folders | {
            "WANDB_BASE_URL": self.url,
            "WANDB_API_KEY": "0" * 40,
            "WANDB_MODE": "online",
            "WANDB_ERROR_REPORTING": "false",
            "WANDB_X_DISABLE_STATS": "true",
            "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": self.url,
            "NETRC": str(home / "netrc"),
            "no_proxy": "127.0.0.1",
        }

    def answer(self, operation, given):
        match operation:
            case "UpsertSweep":
                self.sweep = given["config"]
                axes = YAML(typ="safe").load(self.sweep)["parameters"]
                points = product(*(axis["values"] for axis in axes.values()))
                self.points = [dict(zip(axes, point, strict=True)) for point in points]
                return {"upsertSweep": {"sweep": {"name": "sweep1", "project": PROJECT}}}
            case "SweepWithRuns":
                return {"project": {"sweep": {"config": self.sweep, "runs": {"edges": []}}}}
            case "CreateAgent":
                return {"createAgent": {"agent": {"id": "agent"}}}
            case "Heartbeat":
                busy = json.loads(given["runState"])
                return {"agentHeartbeat": {"commands": json.dumps([] if busy else [self._next()])}}
            case "RunResumeStatus":
                return {"model": {**PROJECT, "bucket": self._resumed(given["name"])}}
            case "UpsertBucket":
                name = given.get("name") or given["id"]
                run = self.runs[name]
                config = json.loads(given.get("config") or "{}")
                run["config"] |= {key: entry["value"] for key, entry in config.items()}
                for key in ("sweep", "project"):
                    run.setdefault(key, given.get(key))
                bucket = {"id": name, "name": name, "displayName": name, "project": PROJECT}
                return {"upsertBucket": {"bucket": bucket}}
            case "CreateRunFiles":
                files = [{"name": n, "uploadUrl": f"{self.url}/upload/{n}"} for n in given["files"]]
                return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        viewer = {"id": "u", "entity": "lab", "username": "lab", "teams": {"edges": []}}
        return {"viewer": viewer | {"flags": json.dumps({"code_saving_enabled": True})}}

    def stream(self, name, given):
        run, files = self.runs[name], given.get("files", {})
        if history := files.get("wandb-history.jsonl"):
            run["history"][history["offset"] :] = map(json.loads, history["content"])
        if summary := files.get("wandb-summary.json"):
            run["summary"] = json.loads(summary["content"][-1])
        if given.get("preempting"):
            run["exits"].append("preempting")
        if given.get("complete"):
            run["exits"].append(given.get("exitcode", 0))

    def _next(self):
        if not self.points:
            return {"type": "exit"}
        args = {key: {"value": value} for key, value in self.points.pop(0).items()}
        program = YAML(typ="safe").load(self.sweep)["program"]
        return {"type": "run", "run_id": f"run{len(self.points)}", "program": program, "args": args}

    def _resumed(self, name):
        if not (run := self.runs.get(name)):
            return None
        return {
            "id": name,
            "name": name,
            "config": "{}",
            "wandbConfig": '{"t": 1}',
            "summaryMetrics": json.dumps(run["summary"]),
            "historyLineCount": len(run["history"]),
            "historyTail": json.dumps([json.dumps(row) for row in run["history"][-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, reply = self.server, {}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        server.received += body
        if server.trouble == "silence":
            server.ended.wait()
        if server.trouble:
            return self._send(503, {})
        if self.path == "/graphql":
            request = json.loads(body)
            operation = re.search(r"(?:query|mutation) (\w+)", request["query"])[1]
            reply = {"data": server.answer(operation, request.get("variables"))}
        elif self.path.endswith("/file_stream"):
            server.stream(self.path.split("/")[-2], json.loads(body))
        elif self.path.startswith("/upload/"):
            server.files[self.path.removeprefix("/upload/")] = body
        self._send(200, reply)

    do_PUT = do_GET = do_POST

    def _send(self, status, reply):
        body = json.dumps(reply).encode()
        with suppress(ConnectionError):  # the client gave up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
