"""Where Kafka is, how to sign in, and what the topics are called."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import InputError

if TYPE_CHECKING:
    import ssl

DEFAULT_PREFIX = "modewatch"
ENVIRONMENT_PREFIX = "MODEWATCH_KAFKA_"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
SESSION_TIMEOUT_MS = 10_000  # a dead worker's partitions wait this long; Kafka's 45 s is four ticks

# The names that Java clients and librdkafka use.
PROPERTIES = (
    "security.protocol",
    "sasl.mechanism",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.jaas.config",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    "ssl.key.password",
    "ssl.truststore.location",
    "ssl.keystore.location",
    "ssl.endpoint.identification.algorithm",
    "session.timeout.ms",
)
# Their values have Java's escapes. librdkafka has none, so a backslash in its password is one.
JAVA_ONLY = ("sasl.jaas.config", "ssl.truststore.location", "ssl.keystore.location")
_JAAS_OPTION = re.compile(r"""(\w+)\s*=\s*(?:(["'])((?:\\.|[^\\])*?)\2|([^\s;]+))""")


@dataclass(frozen=True)
class Cluster:
    servers: str
    """`HOST:PORT`, or several with commas between them."""
    prefix: str = DEFAULT_PREFIX
    session_timeout_ms: int = SESSION_TIMEOUT_MS
    security: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """kafka-python's arguments. They hold the password."""

    @classmethod
    def configured(
        cls, servers: str, *, prefix: str = DEFAULT_PREFIX, config: Path | None = None
    ) -> "Cluster":
        """Take client properties from a file, and over those from MODEWATCH_KAFKA_* variables."""
        for server in servers.split(","):
            address = re.fullmatch(r"(?:\[[^]]+\]|[^\s:/@]+):(\d{1,5})", server.strip())
            if not address or not 0 < int(address[1]) < 2**16:
                raise InputError("--kafka takes HOST:PORT, or several with commas between them")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", prefix):
            raise InputError(f"--topic-prefix {prefix!r} may hold only letters, digits and . _ -")
        properties = _read_properties(config) if config else {}
        for name in PROPERTIES:
            variable = ENVIRONMENT_PREFIX + name.upper().replace(".", "_")
            if variable in os.environ:
                properties[name] = os.environ[variable]
        timeout = properties.get("session.timeout.ms", str(SESSION_TIMEOUT_MS))
        if not timeout.isdecimal() or int(timeout) < 1000:
            raise InputError(f"session.timeout.ms is {timeout!r}; give a number from 1000 up")
        return cls(servers.replace(" ", ""), prefix, int(timeout), _security(properties))

    @property
    def readings(self) -> str:
        return f"{self.prefix}.readings"

    @property
    def batches(self) -> str:
        return f"{self.prefix}.batches"

    @property
    def events(self) -> str:
        return f"{self.prefix}.events"

    @property
    def dead_letters(self) -> str:
        return f"{self.prefix}.dead-letters"

    @property
    def group(self) -> str:
        return f"{self.prefix}.workers"


def _read_properties(path: Path) -> dict[str, str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot read the Kafka client properties: {error}") from None
    text = re.sub(r"^[ \t]*[#!].*", "", text, flags=re.MULTILINE)
    text = re.sub(r"(\\\\)|\\\n[ \t]*", r"\1", text)  # a JAAS line is usually continued
    lines = re.findall(r"^[ \t]*([\w.]+)(?:[ \t]*[=:]|[ \t])(.*)$", text, re.MULTILINE)
    return {
        name: _unescaped(value.strip()) if name in JAVA_ONLY else value.strip()
        for name, value in lines
    }


def _unescaped(text: str) -> str:
    def meant(escape: re.Match[str]) -> str:
        if escape[1]:
            return chr(int(escape[1], 16))
        return {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}.get(escape[2], escape[2])

    text = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", meant, text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins Java's pairs


def _security(properties: Mapping[str, str]) -> dict[str, Any]:
    protocol = properties.get("security.protocol", "PLAINTEXT").upper()
    if protocol not in PROTOCOLS:
        raise InputError(f"security.protocol is {protocol!r}; use one of {', '.join(PROTOCOLS)}")
    secure = [name for name in properties if name.startswith(("sasl.", "ssl."))]
    if secure and "security.protocol" not in properties:
        raise InputError(
            f"{secure[0]} is set, but security.protocol is not, so nothing would be encrypted; "
            "set it to SASL_SSL or SSL"
        )
    security: dict[str, Any] = {"security_protocol": protocol}
    if protocol.startswith("SASL"):
        security |= _sasl(properties)
    if protocol.endswith("SSL"):
        context = _tls(properties)
        security |= {"ssl_context": context, "ssl_check_hostname": context.check_hostname}
    return security


def _sasl(properties: Mapping[str, str]) -> dict[str, str]:
    mechanism = properties.get("sasl.mechanism", properties.get("sasl.mechanisms", "")).upper()
    if mechanism not in MECHANISMS:
        raise InputError(f"sasl.mechanism is {mechanism!r}; use one of {', '.join(MECHANISMS)}")
    options = _JAAS_OPTION.findall(properties.get("sasl.jaas.config", ""))
    jaas = {name: bare or _unescaped(quoted) for name, _, quoted, bare in options}
    sasl = {"sasl_mechanism": mechanism}
    for name in ("username", "password"):
        if not (value := properties.get(f"sasl.{name}") or jaas.get(name)):
            raise InputError(
                f"{mechanism} needs a {name}; set sasl.{name} in the --kafka-config file, "
                f"or {ENVIRONMENT_PREFIX}SASL_{name.upper()}"
            )
        sasl[f"sasl_plain_{name}"] = value
    return sasl


def _tls(properties: Mapping[str, str]) -> "ssl.SSLContext":
    import ssl  # every command loads this module for its options

    authority = properties.get("ssl.ca.location") or properties.get("ssl.truststore.location")
    own = properties.get("ssl.certificate.location") or properties.get("ssl.keystore.location")
    reading = authority
    try:
        context = ssl.create_default_context(cafile=authority)
        if reading := own:
            password = properties.get("ssl.key.password", "")  # None would prompt for one
            context.load_cert_chain(reading, properties.get("ssl.key.location"), password)
    except OSError as error:
        raise InputError(
            f"{reading}: cannot load it for TLS: {error}; give PEM files and the key's password "
            "(keytool -exportcert -rfc turns a Java trust store into one)"
        ) from None
    algorithm = properties.get("ssl.endpoint.identification.algorithm", "https")
    context.check_hostname = algorithm.lower() not in ("", "none")
    return context
