"""`fewlabels label`: serve the labelling page until the user stops it."""

import logging
import os
import socket
import sys
import threading
import webbrowser
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from waitress.server import create_server

from fewlabels.base.errors import UserError
from fewlabels.base.progress import ProgressCallback
from fewlabels.cli.common import get_job_options, open_job
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.labelling.job.opening import get_state_directory, has_job
from fewlabels.web.app import create_app
from fewlabels.web.links import TeamLinks
from fewlabels.web.security import LOOPBACK_ADDRESS
from fewlabels.web.start_form import build_start_form
from fewlabels.web.state import ServerState

# A few requests may block on the model worker, and the others must still find a free thread.
REQUEST_THREAD_COUNT = 16
# A request thread releases the GIL at each system call, and by default waits 5 ms to take it back
# from a refit.
SWITCH_INTERVAL_SECONDS = 0.0002


def main(arguments: Namespace) -> None:
    links = read_links(arguments)
    port = arguments.port or links.port
    try:
        listener = socket.create_server((LOOPBACK_ADDRESS, port))
    except OSError as error:
        remedy = "Leave out --port to get a free one."
        if links.port:
            remedy = "The annotators' links use that port. Stop what is using it, or pass --port."
        raise UserError(
            f"Cannot listen on --port {port}: it is in use or not allowed. {remedy}"
        ) from error
    links.port = listener.getsockname()[1]
    state = create_server_state(arguments, links)
    if links.tokens:
        links.write_file()
    app, tokens = create_app(state)
    server = create_server(app, sockets=[listener], threads=REQUEST_THREAD_COUNT, ident="fewlabels")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)

    url_prefix = f"http://{LOOPBACK_ADDRESS}:{links.port}/?token="
    print(f"Label {arguments.file} at {url_prefix}{tokens.reusable}")
    if links.public_url:
        print(f"Point {links.public_url} at http://{LOOPBACK_ADDRESS}:{links.port}.")
        if not links.annotators:
            print(f"From elsewhere, open {links.public_url}/?token={tokens.reusable}")
    for name in links.annotators:
        print(f"Private link for {name}: {links.format_url(name)}")
    print("Each label is saved as you give it. Press Ctrl+C to stop.", flush=True)
    if not arguments.no_browser:
        browser_url = url_prefix + tokens.single_use
        threading.Thread(target=webbrowser.open, args=[browser_url], daemon=True).start()
    server.run()

    state.close()
    if state.worker:
        print(f"\nStopped. The labels are in {state.worker.job.state_directory}.", flush=True)
    # A normal exit would join the worker's thread, which may be embedding texts for minutes.
    os._exit(0)


def create_server_state(arguments: Namespace, links: TeamLinks | None = None) -> ServerState:
    """Open the job if it exists or `arguments` describe it; otherwise prepare the start form."""

    def create_job(form_options: Mapping[str, Any], progress: ProgressCallback) -> LabellingJob:
        # These options are commands, which must not run again when a changed table is reopened.
        done = {"labels": [], "forget": [], "keep_labels": False} if state.worker else {}
        return open_job(Namespace(**{**vars(arguments), **done, **form_options}), progress=progress)

    command = ["fewlabels", "label", str(arguments.file)]
    for option, value in (("--state", arguments.state), ("--port", arguments.port)):
        command += [option, str(value)] if value else []
    state = ServerState(arguments.file, create_job, arguments.by, links or TeamLinks(), command)
    is_described = arguments.text_columns and (arguments.classes or arguments.label_column)
    if is_described or arguments.config or has_job(arguments.file, arguments.state):
        state.open_job({}, arguments.by)
    else:
        state.start_form = build_start_form(arguments.file, get_job_options(arguments))
    return state


def read_links(arguments: Namespace) -> TeamLinks:
    """Return the job's links, updated from --annotators and --public-url but not yet saved."""
    links = TeamLinks.read_file(get_state_directory(arguments.file, arguments.state))
    if arguments.annotators is not None:
        links.set_annotators(arguments.annotators)
    if arguments.public_url is not None:
        links.public_url = arguments.public_url
    return links
