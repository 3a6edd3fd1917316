"""The shipped Prometheus and Alertmanager files, with a webhook for a pager."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx

# A busy machine could set these off, if they did not wait as long as they are shipped to.
SENSITIVE = ("ModewatchDown", "ModewatchKafkaDown", "ModewatchWorkersMissing")


@contextmanager
def pager():
    """Yields a webhook's URL, and the (status, alert) of each notification that it gets."""
    pages = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            pages.append((body["status"], body["commonLabels"]["alertname"]))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", pages
        server.shutdown()


def paging(url, *, hurry=True, patient=SENSITIVE):
    """An `edit` for `monitoring`. In a hurry, a minute's wait takes two seconds."""

    def shorten(rule):
        if rule[1] in patient:
            return rule[0]
        return re.sub(r"for: (\d+)m", lambda wait: f"for: {2 * int(wait[1])}s", rule[0])

    def edit(text):
        text = text.replace(
            "- name: pager", f"- {{name: pager, webhook_configs: [{{url: '{url}'}}]}}"
        )
        if hurry:
            text = re.sub(r"- alert: (\w+)(?:(?!- alert:).)*", shorten, text, flags=re.DOTALL)
            text = re.sub(r"((?:scrape|evaluation|group)_(?:interval|wait)): \w+", r"\1: 1s", text)
        return text

    return edit


def ask(prometheus, query):
    """Raises an `httpx.HTTPError` while Prometheus is starting, and for a wrong query."""
    url = f"{prometheus}/api/v1/query"
    answer = httpx.get(url, params={"query": query}, trust_env=False, timeout=60)
    return answer.raise_for_status().json()
