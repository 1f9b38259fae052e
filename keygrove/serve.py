"""Start the dashboard and open it in the browser."""

import contextlib
import errno
import ipaddress
import os
import socket
import sys
import threading
import time
import webbrowser

from engine.errors import InputError
from engine.folders import BUNDLE

# Streamlit's usual port first, so that bookmarks still work after a restart.
USUAL_PORTS = range(8501, 8601)


def serve(port: int | None = None, host: str = "127.0.0.1") -> None:
    port = free_port(host, USUAL_PORTS if port is None else [port])
    # Headless, Streamlit neither prompts nor installs anything; without its welcome it looks up no address.
    options = {"server.address": host, "server.port": port, "server.headless": True}
    flags = [f"--{name}={value}" for name, value in options.items()] + ["--logger.hideWelcomeMessage=true"]
    if _is_loopback(host):
        flags += [f"--server.allowedHosts={name}" for name in ("localhost", "127.0.0.1", "::1", host)]
    else:
        flags.append("--server.allowedHosts=*")
        print(f"Keygrove has no log-in: anyone who can reach {host} can open and change your projects.")

    from streamlit.web import cli

    from engine.layout.umap_worker import warm

    warm()
    threading.Thread(target=_announce, args=(host, port), daemon=True).start()
    cli.main(["run", str(BUNDLE / "app.py"), *flags], prog_name="streamlit", standalone_mode=False)


def free_port(host: str, ports: range | list[int]) -> int:
    for port in ports:
        if not 0 < port < 65536:
            raise InputError(f"{port} is not a port. Choose one from 1 to 65535, or leave --port out.")
        try:
            socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            ).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"Cannot listen on {host}, port {port}. Check --host and --port.") from error
        else:
            return port
    raise InputError(f"Port {ports[-1]} is in use. Choose another with --port.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _announce(host: str, port: int) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    while True:
        with contextlib.suppress(OSError), socket.create_connection((host, port), timeout=1):
            break
        time.sleep(0.1)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"Keygrove is at {url} (Ctrl+C stops it)", flush=True)
    # With no desktop, webbrowser would take over the terminal with a text browser.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        webbrowser.open(url)
