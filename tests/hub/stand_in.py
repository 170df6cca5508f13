"""A Hub on loopback, which the real client can publish to and load from."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

WRITE_TOKEN, READ_TOKEN = "hf_standInWrite", "hf_standInRead"
REPO = r"(?P<repo>[\w.-]+/[\w.-]+)"


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


@dataclass
class Repo:
    private: bool = False
    refs: dict = field(default_factory=lambda: {"main": "0" * 40})
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})  # by hash: files, by path

    def resolve(self, revision):
        revision = unquote(revision or "main")
        if (commit := self.refs.get(revision, revision)) not in self.commits:
            raise Refusal(404, "Revision not found", {"X-Error-Code": "RevisionNotFound"})
        return commit

    def files(self, revision="main"):
        return self.commits[self.resolve(revision)]

    def commit(self, files, revision="main"):
        digest = hashlib.sha1(
            repr((len(self.commits), {k: object_id(k, v) for k, v in files.items()})).encode()
        )
        self.commits[digest.hexdigest()] = files
        self.refs[revision] = digest.hexdigest()
        return digest.hexdigest()


def is_large(path):
    return path.endswith((".safetensors", ".bin", ".pt"))


def object_id(path, content):
    if is_large(path):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class StandInHub(ThreadingHTTPServer):
    """`faults` maps a pattern of "METHOD path" to a `Refusal`, or to None for a dropped connection."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.faults, self.requests = {}, {}, {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add_folder(self, repo_id, folder):
        files = {
            str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()
        }
        self.repos.setdefault(repo_id, Repo()).commit(files)


class Handler(BaseHTTPRequestHandler):
    ROUTES = {
        "POST /api/repos/create": "create",
        "POST /api/validate-yaml": "validate",
        f"POST /api/models/{REPO}/branch/(?P<revision>.+)": "branch",
        f"POST /api/models/{REPO}/preupload/(?P<revision>.+)": "preupload",
        f"POST /api/models/{REPO}/commit/(?P<revision>.+)": "commit",
        f"POST /{REPO}.git/info/lfs/objects/batch": "batch",
        "PUT /blobs/(?P<oid>.+)": "put",
        f"GET /api/models/{REPO}(/revision/(?P<revision>.+))?": "info",
        f"GET /api/models/{REPO}/tree/(?P<revision>[^/]+)(/(?P<folder>.+))?": "tree",
        f"(GET|HEAD) /{REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)": "download",
    }

    def answer(self):
        request = f"{self.command} {urlsplit(self.path).path}"
        self.server.requests.append(request)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            for pattern, refusal in self.server.faults.items():
                if re.search(pattern, request):
                    if refusal is None:
                        return
                    raise refusal
            for pattern, name in self.ROUTES.items():
                if match := re.fullmatch(pattern, request):
                    return self.send(200, *getattr(self, name)(**match.groupdict()))
            raise Refusal(404, f"The stand-in does not know {request}")
        except Refusal as refusal:
            headers = {"X-Error-Message": refusal.message, **refusal.headers}
            self.send(refusal.status, {"error": refusal.message}, headers)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def send(self, status, content, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass

    @property
    def token(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    def need_to_write(self):
        if self.token == READ_TOKEN:
            raise Refusal(403, "You don't have the rights to write here")
        if self.token != WRITE_TOKEN:
            raise Refusal(401, "Invalid credentials in Authorization header")

    def find(self, repo_id):
        repo = self.server.repos.get(repo_id)
        if repo is None or (repo.private and self.token not in (READ_TOKEN, WRITE_TOKEN)):
            raise Refusal(404, "Repository not found", {"X-Error-Code": "RepoNotFound"})
        return repo

    def create(self):
        self.need_to_write()
        asked = json.loads(self.body)
        repo_id = f"{asked['organization'] or 'user'}/{asked['name']}"
        url = {"url": f"{self.server.url}/{repo_id}"}
        self.server.repos.setdefault(repo_id, Repo(private=asked.get("visibility") == "private"))
        return [url]

    def validate(self):
        return [{}]

    def branch(self, repo, revision):
        self.need_to_write()
        refs = self.find(repo).refs
        refs.setdefault(unquote(revision), refs["main"])
        return [{}]

    def preupload(self, repo, revision):
        files = self.find(repo).files(revision)
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        entries = [
            {
                "path": path,
                "uploadMode": "lfs" if is_large(path) else "regular",
                "shouldIgnore": False,
                "oid": object_id(path, files[path]) if path in files else None,
            }
            for path in paths
        ]
        return [{"files": entries}]

    def batch(self, repo):
        self.need_to_write()
        objects = json.loads(self.body)["objects"]
        for blob in objects:
            if blob["oid"] not in self.server.blobs:
                blob["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{blob['oid']}"}}
        return [{"transfer": "basic", "objects": objects}]

    def put(self, oid):
        assert hashlib.sha256(self.body).hexdigest() == oid
        self.server.blobs[oid] = self.body
        return [{}]

    def commit(self, repo, revision):
        self.need_to_write()
        found = self.find(repo)
        files = dict(found.files(revision))
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        commit = found.commit(files, "refs/pr/1" if "create_pr" in self.path else unquote(revision))
        url = f"{self.server.url}/{repo}"
        return [
            {
                "commitOid": commit,
                "commitUrl": f"{url}/commit/{commit}",
                "pullRequestUrl": f"{url}/discussions/1",
            }
        ]

    def info(self, repo, revision):
        found = self.find(repo)
        siblings = [{"rfilename": path} for path in found.files(revision)]
        return [{"id": repo, "sha": found.resolve(revision), "private": found.private, "siblings": siblings}]

    def tree(self, repo, revision, folder):
        files = self.find(repo).files(revision).items()
        return [
            [
                {"type": "file", "path": path, "size": len(content), "oid": object_id(path, content)}
                for path, content in files
                if path.startswith(f"{folder}/" if folder else "")
            ]
        ]

    def download(self, repo, revision, path):
        found, path = self.find(repo), unquote(path)
        files, headers = found.files(revision), {"X-Repo-Commit": found.resolve(revision)}
        if path not in files:
            raise Refusal(404, "Entry not found", headers | {"X-Error-Code": "EntryNotFound"})
        return files[path], headers | {"ETag": f'"{object_id(path, files[path])}"'}


def client_environment(hub, home):
    """Points a new process's client at the stand-in, with a cache and a token of its own."""
    return {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_MODULES_CACHE": str(home / "modules"),
        "HF_TOKEN": WRITE_TOKEN,
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_OFFLINE": "0",
        "no_proxy": "127.0.0.1",
    }
