"""The keys and JWTs of a NATS server in operator mode, made with openssl."""

import base64
import binascii
import json
import subprocess
import time

OPERATOR, ACCOUNT, USER, SEED = 14 << 3, 0, 20 << 3, 18 << 3


def openssl(*arguments):
    return subprocess.run(["openssl", *arguments], check=True, capture_output=True).stdout


def nkey(raw):
    return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")


def url_safe(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Key:
    def __init__(self, file, kind):
        self.file = file
        openssl("genpkey", "-algorithm", "ed25519", "-out", file)
        self.public = nkey(bytes([kind]) + openssl("pkey", "-in", file, "-pubout", "-outform", "DER")[-32:])
        private = openssl("pkey", "-in", file, "-outform", "DER")[-32:]
        self.seed = nkey(bytes([SEED | kind >> 5, (kind & 31) << 3]) + private)

    def issue(self, subject, **claims):
        body = {"iat": int(time.time()), "iss": self.public, "sub": subject.public, "nats": claims | {"version": 2}}
        text = ".".join(url_safe(json.dumps(part).encode()) for part in [{"typ": "JWT", "alg": "ed25519-nkey"}, body])
        message = self.file.with_suffix(".message")
        message.write_text(text)
        return f"{text}.{url_safe(openssl('pkeyutl', '-sign', '-rawin', '-inkey', self.file, '-in', message))}"


def set_up(folder):
    """Gives the server's configuration file and a user's .creds file."""
    kinds = [OPERATOR, ACCOUNT, ACCOUNT, USER]
    operator, system, account, user = [Key(folder / f"{at}.pem", kind) for at, kind in enumerate(kinds)]
    unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
    storage = dict.fromkeys(["conn", "mem_storage", "disk_storage", "streams", "consumer"], -1)
    config, credentials = folder / "nats.conf", folder / "user.creds"
    config.write_text(f"""
        operator: "{operator.issue(operator, type="operator")}"
        system_account: {system.public}
        resolver: MEMORY
        resolver_preload: {{
            {system.public}: "{operator.issue(system, type="account")}"
            {account.public}: "{operator.issue(account, type="account", limits=unlimited | storage)}"
        }}
    """)
    parts = {"NATS USER JWT": account.issue(user, type="user", **unlimited), "USER NKEY SEED": user.seed}
    credentials.write_text(
        "".join(f"-----BEGIN {name}-----\n{text}\n------END {name}------\n\n" for name, text in parts.items())
    )
    return config, credentials
