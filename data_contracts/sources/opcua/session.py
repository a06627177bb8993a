"""A session with an OPC UA server, signed and encrypted wherever its certificate is pinned."""

import logging
import socket
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asyncua import Client, ua
from asyncua.crypto import cert_gen, security_policies, uacrypto
from asyncua.sync import ThreadLoop
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from data_contracts.errors import DataError, UnavailableError
from data_contracts.sources.secrets import cause_of
from data_contracts.storage import atomically

POLICIES = (  # the strongest first
    security_policies.SecurityPolicyAes256Sha256RsaPss,
    security_policies.SecurityPolicyAes128Sha256RsaOaep,
    security_policies.SecurityPolicyBasic256Sha256,
)
ENCRYPTED = ua.MessageSecurityMode.SignAndEncrypt
CERTIFICATE_DAYS = 3653  # a new one would have to be trusted anew
SESSION_MS = 120_000  # for which a server keeps the session of a client that was killed
REFUSALS = ("BadCertificate", "BadSecurityChecksFailed")

logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it would repeat each error that it raises


@dataclass(frozen=True)
class Access:
    """`certificate` and `private_key` are this client's, and are made if neither is there."""

    url: str
    timeout_s: float
    server_certificate: Path | None
    certificate: Path
    private_key: Path
    user: str | None = None
    password: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Session:
    client: Client
    loop: ThreadLoop
    access: Access

    def call[T](self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return self.loop.post(work)
        except DataError:
            raise
        except TimeoutError:
            raise UnavailableError(
                f"it did not answer within {self.access.timeout_s:g} s"
            ) from None
        except Exception as error:
            cause = cause_of(error, [self.access.password or ""])
            if any(refusal in cause for refusal in REFUSALS):
                cause += f"; have the server trust {self.access.certificate}"
            raise UnavailableError(cause) from None


@contextmanager
def session(access: Access) -> Iterator[Session]:
    client = Client(access.url, access.timeout_s, watchdog_intervall=min(access.timeout_s, 15))
    client.name = client.description = "plantwatch"
    client.session_timeout = SESSION_MS
    if access.user:
        client.set_user(access.user)
        client.set_password(access.password or "")
    (loop := ThreadLoop(4 * access.timeout_s)).daemon = True  # a call may be several requests
    with loop:
        opened = Session(client, loop, access)
        if access.server_certificate:
            opened.call(_secure(client, access, access.server_certificate))
        opened.call(client.connect())
        try:
            yield opened
        finally:
            with suppress(DataError):
                opened.call(client.disconnect())


async def _secure(client: Client, access: Access, pinned_file: Path) -> None:
    if not access.certificate.exists() and not access.private_key.exists():
        make_certificate(access.certificate, access.private_key, "plantwatch")
    pinned, own = (await _certificate(pinned_file), await _certificate(access.certificate))
    names = own.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    client.application_uri = names.get_values_for_type(x509.UniformResourceIdentifier)[0]
    # This list is not signed, and only chooses the policy. It is the channel that proves the key.
    offered = await client.connect_and_get_server_endpoints()
    offered = [end for end in offered if end.SecurityMode == ENCRYPTED]
    policy = next((p for p in POLICIES for end in offered if end.SecurityPolicyUri == p.URI), None)
    if not policy:
        raise DataError("it offers no signed and encrypted connection of Basic256Sha256 or better")
    expected = pinned.public_bytes(Encoding.DER)
    if not any((end.ServerCertificate or b"").startswith(expected) for end in offered):
        raise DataError(
            f"its certificate is not {pinned_file.name}; if it was renewed, get the new one from "
            "the server's administrator"
        )
    pair = (
        uacrypto.CertProperties(path.read_bytes(), path.suffix[1:])
        for path in (access.certificate, access.private_key)
    )
    await client.set_security(policy, next(pair), next(pair), None, expected, ENCRYPTED)


async def _certificate(path: Path) -> x509.Certificate:
    try:
        content = path.read_bytes()
        return await uacrypto.load_certificate(content, "pem" if b"-----" in content else "der")
    except OSError, ValueError:
        raise DataError(f"{path} is missing, or is no certificate") from None


def make_certificate(certificate: Path, private_key: Path, name: str) -> None:
    """Self-signed, for an application on this machine."""
    key, host = cert_gen.generate_private_key(), socket.gethostname()
    made = cert_gen.generate_self_signed_app_certificate(
        key,
        name,
        {},
        [x509.UniformResourceIdentifier(f"urn:{host}:{name}"), x509.DNSName(host)],
        [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH],
        CERTIFICATE_DAYS,
    )
    with atomically(certificate) as public, atomically(private_key) as private:
        private.touch(0o600)
        private.write_bytes(cert_gen.dump_private_key_as_pem(key))
        public.write_bytes(made.public_bytes(Encoding.DER))
