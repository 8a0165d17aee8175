"""Dask runs whatever code it is sent, and so does whoever reads its results. Beyond loopback, that takes TLS."""

from ipaddress import ip_address
from typing import Literal

from distributed import Security
from distributed.comm.addressing import parse_address, parse_host_port

from kinwise.errors import InvalidInput

Role = Literal["client", "worker"]


def check_address(address: str) -> bool:
    """Whether the scheduler's address is one of TLS. Any other must be loopback's. No name is looked up."""
    try:
        scheme, place = parse_address(address)
        host, _ = parse_host_port(place, default_port=0)
    except ValueError as error:
        detail = f"{address!r} is not the address of a Dask scheduler. Write it as tls://HOST:PORT."
        raise InvalidInput(detail, code="bad_setting") from error
    if scheme != "tls" and not _is_loopback(host):
        raise InvalidInput(
            f"The Dask scheduler at {address} is not on loopback, so it needs TLS: without it, whoever reaches the "
            f"cluster can read the rows and run code. Give the cluster certificates, and use tls://{place}.",
            code="tls_needed",
        )
    return scheme == "tls"


def security_for(address: str, role: Role) -> Security:
    """How to connect to this scheduler, with the certificates in Dask's own settings."""
    if not check_address(address):
        return Security()
    security = Security(require_encryption=True)
    try:
        if security.get_connection_args(role)["ssl_context"] is not None:
            return security
        fault = "none are set"
    except OSError as error:
        fault = f"they cannot be read ({error.strerror})"
    prefix = "DASK_DISTRIBUTED__COMM__TLS__"
    raise InvalidInput(
        f"The Dask scheduler at {address} needs certificates, and {fault}. Name their files in {prefix}CA_FILE, "
        f"{prefix}{role.upper()}__CERT and {prefix}{role.upper()}__KEY.",
        code="tls_needed",
    )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
