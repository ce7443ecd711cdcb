"""Findings as plain data."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from mutatis import __version__
from mutatis.findings import Findings

FORMAT = 1


def as_dict(findings: Findings) -> dict[str, Any]:
    return {"format": FORMAT, "mutatis": __version__, **_plain(asdict(findings))}


def as_json(findings: Findings) -> str:
    return json.dumps(as_dict(findings), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def settings_as_text(findings: Findings) -> dict[str, str]:
    """The settings that have a value."""
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in _plain(findings.settings).items()
        if value not in (None, [], {})
    }


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, Iterable) else str(value)
