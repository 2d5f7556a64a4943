"""What went wrong with an HTTP call, as a CallFailed that holds no URL."""

import os

import aiohttp
from aiohttp.http import HttpProcessingError

from reach_cli.core.errors import CallFailed, CallTimedOut

FAULTS = (aiohttp.ClientError, HttpProcessingError, aiohttp.EofStream, OSError)


def unreachable(peer: str, why: str, cure: str | None = None) -> CallFailed:
    message = f"could not connect to {peer}: {why}"
    return CallFailed(message, maybe_sent=False, passing=True, help=cure)


def no_answer(peer: str) -> CallTimedOut:
    return CallTimedOut(f"{peer} did not answer in time", passing=True)


def connection_cut(peer: str) -> CallFailed:
    return CallFailed(f"the connection to {peer} was cut before the end", passing=True)


def bad_url(peer: str) -> CallFailed:
    return CallFailed(f"the URL of {peer} is not a valid http(s) URL", maybe_sent=False)


def bad_header(peer: str) -> CallFailed:
    message = f"the request to {peer} has a header that HTTP does not allow"
    return CallFailed(message, maybe_sent=False, help="look for a line break in a key or header")


def failure_to_connect(fault: Exception, peer: str) -> CallFailed:
    match fault:
        case TimeoutError():
            message = f"could not connect to {peer} in time"
            return CallTimedOut(message, maybe_sent=False, passing=True)
        case aiohttp.ClientConnectorCertificateError():
            cure = "for a private authority, name its certificate in SSL_CERT_FILE"
            return unreachable(peer, "its TLS certificate is not trusted", cure)
        case aiohttp.ClientConnectorDNSError():
            return unreachable(peer, "its host name is not known")
        case aiohttp.ClientSSLError():
            return unreachable(peer, "the TLS handshake failed")
        case ValueError():
            return bad_url(peer)
        case OSError(errno=int(number)) if number > 0:
            return unreachable(peer, os.strerror(number).lower())
        case _:
            return unreachable(peer, "no address accepted the connection")


def failure_in_call(fault: Exception, peer: str) -> CallFailed:
    if isinstance(fault, HttpProcessingError):
        return CallFailed(f"{peer} answered with something that is not HTTP", passing=True)
    return connection_cut(peer)
