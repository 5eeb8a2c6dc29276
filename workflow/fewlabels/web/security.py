"""Access control: tokens in URLs, a Host check, CSRF protection and security headers."""

import hashlib
import secrets
from typing import NamedTuple
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, request, session
from flask.sessions import SecureCookieSessionInterface
from werkzeug.exceptions import SecurityError

from fewlabels.web.links import TeamLinks, create_token

LOOPBACK_ADDRESS = "127.0.0.1"
SECURITY_HEADERS = {
    # Even unescaped markup in a document could then run no script, and load or send nothing.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class AccessTokens(NamedTuple):
    """The tokens of the owner, who started the server. They are new at each start."""

    reusable: str
    single_use: str
    """The token for launching a browser, whose command line other local users can read."""


class _SessionInterface(SecureCookieSessionInterface):
    """Marks a private link's cookie as secure behind TLS. The owner's uses plain loopback HTTP."""

    def get_cookie_secure(self, app: Flask) -> bool:
        return bool(app.config["HAS_TLS_PROXY"] and get_link_holder())


def get_link_holder() -> str | None:
    """Return the annotator whose private link authorized the request, or None for the owner."""
    holder: str | None = g.get("link_holder")
    return holder


def require_owner() -> None:
    if get_link_holder() is not None:
        abort(403, "Only the person who started fewlabels can do this.")


def install_access_control(app: Flask, links: TeamLinks) -> AccessTokens:
    """Make `app` refuse every client without one of the returned tokens or a private link."""
    tokens = AccessTokens(create_token(), create_token())
    # list.pop is atomic, so two concurrent requests cannot both spend the token.
    unspent_tokens = [tokens.single_use]
    # Every form includes this, so neither another site nor a tab left from another job can post.
    csrf_token = app.jinja_env.globals["csrf_token"] = _hash_secret(f"csrf {links.secret_key}")
    public_host = urlsplit(links.public_url).hostname
    app.session_interface = _SessionInterface()
    app.config.update(
        SECRET_KEY=links.secret_key,
        # Cookies ignore the port, and two jobs may be open at once.
        SESSION_COOKIE_NAME=f"fewlabels-{_hash_secret(f'cookie {links.secret_key}')[:8]}",
        # A private link is opened from mail or chat, after which a reload needs Lax.
        SESSION_COOKIE_SAMESITE="Lax" if links.annotators else "Strict",
        # Otherwise a late heartbeat could restore a cookie that a form has just changed.
        SESSION_REFRESH_EACH_REQUEST=False,
        HAS_TLS_PROXY=links.public_url.startswith("https:"),
        # This stops DNS rebinding: such a request still has the other site's Host header.
        TRUSTED_HOSTS=[LOOPBACK_ADDRESS, "localhost", *filter(None, [public_host])],
        MAX_CONTENT_LENGTH=1_000_000,
    )

    @app.before_request
    def authorize_request() -> Response | None:
        try:
            origins = None, f"http://{request.host}", links.public_url or None
        except SecurityError:
            return _deny_request(
                "This page is served only as 127.0.0.1, localhost or --public-url."
            )
        # The cookie holds a token's hash, which is checked at every request to allow revocation.
        holders: dict[str, str | None] = {_hash_secret(tokens.reusable): None}
        holders |= {_hash_secret(links.get_token(name)): name for name in links.annotators}
        token = request.args.get("token", "")
        if _matches_secret(token, tokens.single_use) and unspent_tokens and unspent_tokens.pop():
            token = tokens.reusable
        if (token_hash := _hash_secret(token)) in holders and token_hash != session.get("token"):
            session.clear()
            session["token"], session.permanent = token_hash, holders[token_hash] is not None
        if session.get("token") not in holders:
            return _deny_request(
                "Open the whole address that `fewlabels label` printed, or ask for a new link."
            )
        g.link_holder = holders[session["token"]]
        if request.method == "POST" and not (
            request.origin in origins
            and _matches_secret(request.form.get("csrf_token", ""), csrf_token)
        ):
            return _deny_request("Only the labelling page itself may send this.")
        return None

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(SECURITY_HEADERS)
        return response

    return tokens


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:32]


def _matches_secret(value: str, secret: str) -> bool:
    return secrets.compare_digest(value.encode(), secret.encode())


def _deny_request(reason: str) -> Response:
    """Return a 403 in plain text, since the base template would disclose the table's name."""
    return Response(reason, 403, mimetype="text/plain")
