"""How each benchmark is scored."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .rouge import Rouge


@dataclass(frozen=True)
class Protocol:
    name: str
    rouge: Rouge
    generation: Mapping[str, object] = field(
        default_factory=dict
    )  # the pipeline's arguments, for every model


# The papers score what a model writes for the whole document, without the pipeline's help.
_UNAIDED = {"lead": False, "guards": False}

PROTOCOLS = {
    protocol.name: protocol
    for protocol in [
        Protocol("default", Rouge(tokens="unicode")),
        # ROUGE-1.5.5.pl -m -n 2 -w 1.2
        Protocol("gigaword", Rouge(tokens="ascii"), _UNAIDED),
        Protocol("msr-atc", Rouge(tokens="ascii"), _UNAIDED),
        # ROUGE-1.5.5.pl -m -b 75 -n 2 -w 1.2. Recall rewards filling the 75 bytes, about 16 subwords.
        Protocol(
            "duc2004",
            Rouge(tokens="ascii", max_bytes=75, measure="recall"),
            {**_UNAIDED, "min_new_tokens": 16, "max_new_tokens": 32},
        ),
        Protocol("lcsts", Rouge(tokens="characters", stem=False), _UNAIDED),
    ]
}


def get_protocol(protocol: str | Protocol) -> Protocol:
    if isinstance(protocol, Protocol):
        return protocol
    if protocol not in PROTOCOLS:
        raise ValueError(f'no protocol "{protocol}" (choose: {", ".join(PROTOCOLS)}).')
    return PROTOCOLS[protocol]
