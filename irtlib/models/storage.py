"""The saved form of a model: versioned JSON, with a checksum that reveals damage."""

import hashlib
import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from irtlib.families import FAMILIES, Layout, NormalAbility, ScoreDensity
from irtlib.files import write_atomically
from irtlib.responses import Codebook, DataError

FORMAT = "irtlib-model"
VERSION = 1

_DISTRIBUTIONS: dict[str, type] = {"normal": NormalAbility, "score-density": ScoreDensity}


def to_document(model: Any) -> dict[str, Any]:
    """Everything in a model, as JSON values."""
    distribution = next(
        name for name, kind in _DISTRIBUTIONS.items() if type(model.ability) is kind
    )
    content = {
        "name": model.name,
        "codebook": model.codebook.to_dict(),
        "curves": _plain_fields(model.curves),
        "ability": {"distribution": distribution, **_plain_fields(model.ability)},
        "arc_range": list(model.arc_range),
        "converged": bool(model.converged),
        "settings": dict(model.settings),
        "trace": dict(model.trace),
    }
    return {"format": FORMAT, "version": VERSION, "checksum": _checksum(content), "model": content}


def write(path: str | os.PathLike[str], model: Any) -> None:
    text = json.dumps(to_document(model), allow_nan=False, ensure_ascii=False)
    write_atomically(path, text + "\n")


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of the model that is saved at `path`."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is damaged or is not a saved model: it is not JSON.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{path} is not a saved irtlib model. Make one with Model.save.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise DataError(
            f"{path} has format version {version}, which is newer than this release reads "
            f"({VERSION}). Upgrade irtlib."
        )
    try:
        if version != VERSION or document["checksum"] != _checksum(document["model"]):
            raise ValueError("its content has changed since it was saved")
        return _model_fields(document["model"])
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(
            f"{path} is damaged ({error}). Restore it or fit the model again; to set parameters "
            "by hand, use irtlib.model_from_parameters."
        ) from error


def _model_fields(content: dict[str, Any]) -> dict[str, Any]:
    codebook = Codebook.from_dict(content["codebook"])
    ability = _with_arrays(content["ability"])
    curves = FAMILIES[content["name"]](Layout(codebook.sizes), **_with_arrays(content["curves"]))
    if curves.values.shape != (len(codebook.items), curves.columns):
        raise ValueError("its coefficients do not match its items")
    return {
        **content,
        "codebook": codebook,
        "curves": curves,
        "ability": _DISTRIBUTIONS[ability.pop("distribution")](**ability),
        "arc_range": tuple(content["arc_range"]),
    }


def _plain_fields(part: Any) -> dict[str, Any]:
    names = [field.name for field in fields(part) if field.name != "layout"]
    return {name: np.asarray(getattr(part, name)).tolist() for name in names}


def _with_arrays(stored: dict[str, Any]) -> dict[str, Any]:
    return {k: np.array(v, dtype=float) if isinstance(v, list) else v for k, v in stored.items()}


def _checksum(content: Any) -> str:
    # Every number is read as a float, so that a tool which rewrites 1.0 as 1 does no harm.
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
