"""An OIDC provider on loopback that vouches for whoever `email` names."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(2048, {"kid": "only"})
        self.email = self.asked = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if address.path == "/authorize":
            asked = provider.asked = dict(parse_qsl(address.query))
            back = urlencode({"code": "granted", "state": asked["state"]})
            self._send(302, {}, Location=f"{asked['redirect_uri']}?{back}")
        elif address.path == "/keys":
            self._send(200, {"keys": [provider.key.as_dict(private=False)]})
        else:
            routes = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            self._send(200, {"issuer": provider.url} | {k: f"{provider.url}/{v}" for k, v in routes.items()})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        provider, now = self.server, int(time.time())
        claims = {"iss": provider.url, "aud": provider.asked["client_id"], "nonce": provider.asked["nonce"]}
        claims |= {"sub": provider.email, "email": provider.email, "iat": now, "exp": now + 600}
        token = jwt.encode({"alg": "RS256", "kid": "only"}, claims, provider.key)
        self._send(200, {"access_token": "unused", "token_type": "Bearer", "id_token": token})

    def _send(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
