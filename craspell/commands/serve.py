"""`craspell serve`: a page, a JSON endpoint and LanguageTool's interface, over one pipeline."""

import argparse
import socket
import sys
from collections.abc import Sequence
from ipaddress import ip_address

from craspell.server.application import Server, create_app
from craspell.server.scheduling import Scheduler
from craspell.settings import SettingsFinder

_LOOPBACK_HOSTS = ("localhost", "*.localhost", "127.0.0.1", "[::1]")


def run_command(arguments: argparse.Namespace) -> int:
    options = SettingsFinder(arguments)().pipeline_options
    is_ipv6 = ":" in arguments.host
    # Bound first, so that a port in use is reported before the model has loaded.
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    with socket.create_server((arguments.host, arguments.port), family=family) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        host = f"[{arguments.host}]" if is_ipv6 else arguments.host
        allowed_hosts = list_allowed_hosts(address, host, arguments.allow_host)
        from craspell.loading import load_pipeline

        corrector = load_pipeline(arguments.model, device=arguments.device)
        corrector(["你好"], **options)  # builds the inference model now, not in the first request
        app = create_app(Scheduler(corrector, options), arguments.allow_origin, allowed_hosts)
        print(f"Serving on http://{host}:{port}/", file=sys.stderr, flush=True)
        Server(app).run([listener])
    return 0


def list_allowed_hosts(bound_address: str, host: str, extra_hosts: Sequence[str]) -> list[str]:
    """Return the accepted Host headers. On loopback, a foreign name means a DNS rebinding attack by a web page."""
    for name in extra_hosts:
        if name != "*" and ("*" in name.removeprefix("*.") or "/" in name or ":" in name.rpartition("]")[2]):
            raise ValueError(f"`--allow-host` must be a host name without a scheme or port, but got {name!r}")
    if extra_hosts or ip_address(bound_address).is_loopback:
        return [*_LOOPBACK_HOSTS, host, *extra_hosts]
    return ["*"]
