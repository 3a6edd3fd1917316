"""Options that several commands share, and the ways in which a setting can be given."""

import dataclasses
import functools
import inspect
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...streaming.errors import InputError
from ...streaming.sources.kafka.config import DEFAULT_PREFIX, Cluster

CONFIG = Path("modewatch.toml")
DEFAULT_PORT = 8470
_settings: set[str] = set()


def setting(name: str, help_: str, **options: Any) -> Any:
    """An option that can also stand in modewatch.toml, or in a MODEWATCH_ variable."""
    key = name.replace("-", "_")
    _settings.add(key)
    variable = f"MODEWATCH_{key.upper()}"
    return typer.Option(f"--{name}", help=help_, envvar=variable, show_envvar=False, **options)


def read_config() -> dict[str, Any]:
    """The settings in the working folder's modewatch.toml, by parameter name."""
    try:
        config = tomllib.loads(CONFIG.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(
            f"{CONFIG}: {error}; save it as UTF-8, with lines such as timezone = 'Europe/Berlin'"
        ) from error
    settings = {key.lower().replace("-", "_"): value for key, value in config.items()}
    for key, value in settings.items():
        if key not in _settings or isinstance(value, dict):
            known = ", ".join(sorted(_settings))
            raise InputError(f'{CONFIG}: "{key}" is no setting; the settings are {known}')
    # As text, a value goes through the same checks as one that was typed.
    return {k: [*map(str, v)] if isinstance(v, list) else str(v) for k, v in settings.items()}


def grouped(command: Callable[..., Any]) -> Callable[..., Any]:
    """Let a command take a dataclass of options as one parameter. Typer has no option groups."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flat += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command, assigned=("__module__", "__name__", "__doc__"))
    def gather(**values: Any) -> Any:
        gathered = {
            name: group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        return command(**values, **gathered)

    flat = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    gather.__dict__["__signature__"] = inspect.Signature(flat)
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gather


def positive(value: float | None) -> float | None:
    if value is not None and not value > 0:
        raise typer.BadParameter("it must be above 0")
    return value


State = Annotated[Path, setting("state", "The state folder.", metavar="DIR")]
Freeze = Annotated[bool, typer.Option("--freeze", help="Keep the stored modes as they are.")]
SumoDate = Annotated[
    datetime | None,
    typer.Option(
        formats=["%Y-%m-%d"],
        metavar="YYYY-MM-DD",
        help="The day from which SUMO's seconds count.",
        show_default="2000-01-03",
    ),
]
Intersections = Annotated[
    Literal["junctions", "controllers"] | None,
    setting(
        "intersections",
        "controllers: in a SUMO network, the junctions that share one are one intersection.",
        show_default="junctions",
    ),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Such as cp1252.", show_default="utf-8")
]
Version = Annotated[int | None, typer.Argument(metavar="[VERSION]", show_default=False)]
TIME_FORMATS = [
    "%Y-%m-%d",
    *(f"%Y-%m-%d{t}%H:%M{s}{z}" for t in "T " for s in ("", ":%S") for z in ("", "%z")),
]
Speed = Annotated[
    float | None,
    typer.Option(metavar="X", callback=positive, help="Run at X times real time."),
]


@dataclasses.dataclass(frozen=True)
class Address:
    host: Annotated[
        str, setting("host", "Where to listen. Any but loopback needs MODEWATCH_TOKEN.")
    ] = "127.0.0.1"
    port: Annotated[int, setting("port", "0 picks a free one.", min=0, max=65535)] = DEFAULT_PORT


@dataclass(frozen=True)
class KafkaOptions:
    kafka: Annotated[
        str | None, setting("kafka", "Brokers, with commas between them.", metavar="HOST:PORT")
    ] = None
    kafka_config: Annotated[
        Path | None,
        setting("kafka-config", "Kafka client properties, for TLS and SASL.", metavar="FILE"),
    ] = None
    topic_prefix: Annotated[
        str, setting("topic-prefix", "Starts the names of this site's topics.")
    ] = DEFAULT_PREFIX

    def cluster(self) -> Cluster | None:
        if self.kafka is None:
            return None
        return Cluster.configured(self.kafka, prefix=self.topic_prefix, config=self.kafka_config)
