"""An HTTP client that labels as one annotator, and an nginx reverse proxy with TLS."""

import html
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.parse import urljoin

import requests

NGINX_PATH = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
TIMEOUT_SECONDS = 120
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr error; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{
        listen 127.0.0.1:{public_port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location / {{ proxy_pass http://127.0.0.1:{port}; {directives} }}
    }}
}}
"""


def wait_until(get_value):
    """Return the first true result of `get_value`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := get_value()):
        assert time.monotonic() < deadline, "The condition was not met before the timeout."
        time.sleep(0.02)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def read_links(server):
    """Return each annotator's link, from the lines that the server prints after its own URL."""
    links = {}
    while not (line := server.stdout.readline()).startswith("Each label"):
        assert line, "The server has stopped."
        links |= re.findall(r"Private link for (.+): (\S+)", line)
    return links


class AnnotatorClient:
    """Submits the forms of the last page as a browser would, with their hidden fields."""

    def __init__(self, url, certificate=True):
        self.url, self.http = urljoin(url, "/"), requests.Session()
        self.http.trust_env, self.http.verify = False, certificate
        self.response = self.http.get(url, timeout=TIMEOUT_SECONDS)

    def get(self, path=""):
        self.response = self.http.get(self.url + path, timeout=TIMEOUT_SECONDS)
        return self.response.text

    def get_field(self, name):
        match = re.search(f'name="{name}" value="([^"]*)"', self.response.text)
        return match and html.unescape(match[1])

    def post(self, path, **form):
        hidden = {
            name: self.get_field(name) for name in ("csrf_token", "annotator", "table_version")
        }
        self.response = self.http.post(
            self.url + path,
            hidden | form,
            headers={"Origin": self.url[:-1]},
            timeout=TIMEOUT_SECONDS,
        )
        return self.response.text

    def wait_for_document(self):
        """Return the id of the document on the Label screen, reloading until there is one."""

        def get_id():
            if 'id="document"' not in self.response.text:
                self.get()
            return 'id="document"' in self.response.text and self.get_field("id")

        return wait_until(get_id)

    def label_documents(self, count, label="a"):
        ids = []
        for _ in range(count):
            ids.append(self.wait_for_document())
            self.post("answer", id=ids[-1], label=label)
        return ids


@contextmanager
def run_nginx(directory, public_port, port, directives=""):
    """Yield the path of the self-signed certificate for localhost, once nginx is listening."""
    options = "-x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    command = ["openssl", "req", *options.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    config = NGINX_CONFIG.format(public_port=public_port, port=port, directives=directives)
    (directory / "nginx.conf").write_text(config)

    def is_listening():
        assert process.poll() is None, "nginx has exited."
        with suppress(OSError), socket.create_connection(("127.0.0.1", public_port)):
            return True

    with subprocess.Popen(
        [NGINX_PATH, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    ) as process:
        try:
            wait_until(is_listening)
            yield str(directory / "cert.pem")
        finally:
            process.kill()
