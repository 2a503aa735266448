"""Enough of an API server to schedule against, which misbehaves on request."""
import collections
import copy
import http.server
import json
import ssl
import threading
import time
import urllib.parse
import uuid

from tools.control_plane.files import certify, write_kubeconfig

Request = collections.namedtuple("Request", "method path query body authorization time")
HANG_UP = object()
PAGE_SIZE = 2


def status(code, message="", **headers):
    return code, {"kind": "Status", "code": code, "message": message}, headers


def is_binding(request):
    return request.path.endswith("/binding")


def is_list(plural):
    return lambda request: request.path.endswith("/" + plural) and request.query.get("limit") == "500"


def is_watch(plural):
    return lambda request: request.path.endswith("/" + plural) and "watch" in request.query


class FakeApi(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder, names="IP:127.0.0.1", client_certificates=False):
        super().__init__(("127.0.0.1", 0), Handler)
        certify(folder, "authority")
        certify(folder, "server", "authority", names)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "server.crt", folder / "server.key")
        if client_certificates:
            self.tls.load_verify_locations(folder / "authority.crt")
            self.tls.verify_mode = ssl.CERT_REQUIRED
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.cluster = {"server": self.url, "certificate-authority": "authority.crt"}
        self.kubeconfig = write_kubeconfig(folder / "kubeconfig", self.cluster, {"token": "secret"})
        self.changed = threading.Condition()
        self.objects = collections.defaultdict(dict)
        # The optional kinds: plurals, by the path of their group and version.
        self.served = {}
        self.history, self.requests, self.tricks = [], [], []
        self.version, self.watch_generation = 1, 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.end_watches()
        self.server_close()

    def finish_request(self, request, address):
        try:
            with self.tls.wrap_socket(request, server_side=True) as secure:
                super().finish_request(secure, address)
        except OSError:
            pass  # The client left, or would not trust us.

    def put(self, item, announce=True):
        plural = item["kind"].lower() + ("es" if item["kind"].endswith("s") else "s")
        with self.changed:
            item["metadata"].setdefault("uid", str(uuid.uuid4()))
            self.objects[plural][item["metadata"]["name"]] = item
            self.record(plural, "MODIFIED", item, announce)

    def remove(self, plural, name, announce=True):
        with self.changed:
            self.record(plural, "DELETED", self.objects[plural].pop(name), announce)

    def record(self, plural, kind, item, announce=True):
        with self.changed:
            self.version += 1
            item["metadata"]["resourceVersion"] = str(self.version)
            if announce:
                self.history.append((self.version, plural, {"type": kind, "object": copy.deepcopy(item)}))
                self.changed.notify_all()
            return str(self.version)

    def end_watches(self):
        with self.changed:
            self.watch_generation += 1
            self.changed.notify_all()

    def trick(self, matches, answer, times=1):
        """Gives the next matching requests `answer`, or what it returns if it is a function. None: as usual."""
        self.tricks.append([matches, answer, times])

    def seen(self, matches):
        return [request for request in list(self.requests) if matches(request)]

    def pod(self, name):
        return self.objects["pods"][name]

    def node_of(self, name):
        return self.pod(name)["spec"].get("nodeName")

    def answer(self, request):
        with self.changed:
            self.requests.append(request)
            trick = next((trick for trick in self.tricks if trick[2] > 0 and trick[0](request)), None)
            if trick:
                trick[2] -= 1
        answer = trick and (trick[1](request) if callable(trick[1]) else trick[1])
        return answer or self.usual_answer(request)

    def usual_answer(self, request, announce=True):
        parts = request.path.strip("/").split("/")
        if "watch" in request.query:
            return 200, self.watch(parts[-1], int(request.query["resourceVersion"]), self.watch_generation), {}
        with self.changed:
            if "limit" in request.query:
                return 200, self.page(parts[-1], int(request.query.get("continue", "/0").split("/")[1])), {}
            if request.path == "/api" or request.path in self.served:
                return 200, {"resources": [{"name": name} for name in self.served.get(request.path, [])]}, {}
            if request.path == "/api/v1/pods":
                return 200, self.page("pods", 0, len(self.objects["pods"])), {}
            if "namespaces" not in parts:
                return status(404)
            return self.touch(request, announce, *parts[parts.index("namespaces") + 2:])

    def touch(self, request, announce, plural, name=None, subresource=None):
        if name is None:
            if request.body["metadata"]["name"] in self.objects[plural]:
                return status(409)
            self.put(request.body)
            return 201, request.body, {}
        item = self.objects[plural].get(name)
        if item is None:
            return status(404)
        body = request.body or {}
        given = body.get("preconditions") or body.get("metadata", {})
        if any(given.get(key, item["metadata"][key]) != item["metadata"][key] for key in ("uid", "resourceVersion")):
            return status(409)
        if subresource == "binding":
            if "nodeName" in item["spec"]:
                return status(409, "already assigned")
            item["spec"]["nodeName"] = request.body["target"]["name"]
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            item["status"] = {"conditions": [{"type": "PodScheduled", "status": "True", "lastTransitionTime": now}]}
        elif subresource == "status":
            item["status"] = {key: value for key, value in request.body["status"].items() if value is not None}
        elif request.method == "PUT":
            item = request.body
        if request.method != "GET":
            self.put(item, announce)
        return 200, copy.deepcopy(item), {}

    def page(self, plural, start, size=PAGE_SIZE):
        items = list(self.objects[plural].values())
        metadata = {"resourceVersion": str(self.version)}
        if start + size < len(items):
            metadata["continue"] = f"needs+escaping&/{start + size}"
        return {"metadata": metadata,
                "items": [{key: copy.deepcopy(value) for key, value in item.items() if key not in ("kind", "apiVersion")}
                          for item in items[start:start + size]]}

    def watch(self, plural, version, generation):
        while True:
            with self.changed:
                events = [event for at, of, event in self.history if at > version and of == plural]
                version = self.version
                if not events:
                    if generation != self.watch_generation:
                        return
                    self.changed.wait()
            yield from events


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        url = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(Request(self.command, url.path, dict(urllib.parse.parse_qsl(url.query)),
                                            json.loads(body or "null"), self.headers["Authorization"], time.monotonic()))
        if answer is HANG_UP:
            self.close_connection = True
            return
        code, content, headers = answer
        self.send_response(code)
        for name, value in {"Transfer-Encoding": "chunked", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for item in [content] if isinstance(content, dict) else content:
            line = json.dumps(item).encode() + b"\n"
            # A line need not arrive in one piece.
            for piece in line[:2], line[2:]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass
