import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

ASK = "import dialsumm_eval.common.hub, huggingface_hub as h; h.hf_hub_download('a/b', 'c')"


class Empty(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()


def test_a_timeout_that_means_for_ever_still_reaches_the_hub(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        given = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_ETAG_TIMEOUT": str(10**9),
        }
        command = [sys.executable, "-c", ASK]
        done = subprocess.run(command, env=os.environ | given, capture_output=True, text=True)
        server.shutdown()
    assert "RemoteEntryNotFoundError" in done.stderr
