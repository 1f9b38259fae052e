"""The latest report for each model, back end and device."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from engine.atomic import replacing
from engine.embedding.tuned import Tuned
from engine.embedding.tuning.report import TuningReport
from engine.embedding.tuning.saturation import Point
from engine.embedding.tuning.search import Finalist, Outcome, Trial
from engine.folders import cache_folder


def save_report(report: TuningReport) -> None:
    with replacing(
        _folder() / f"{_digest(report.model)}-{_digest(report.backend + report.device)}.json"
    ) as path:
        path.write_text(json.dumps(asdict(report)))


def stored_reports(model: str) -> list[TuningReport]:
    """Newest first. A damaged file is as good as none."""
    dated = []
    for path in _folder().glob(f"{_digest(model)}-*.json"):
        try:
            dated.append((path.stat().st_mtime, _report(json.loads(path.read_bytes()))))
        except (OSError, ValueError, TypeError, KeyError):
            continue
    return [report for _, report in sorted(dated, key=lambda pair: pair[0], reverse=True)]


def _report(stored: dict[str, Any]) -> TuningReport:
    def rebuilt(kind: type, name: str) -> tuple[Any, ...]:
        return tuple(kind(**each | {"setting": Tuned(**each["setting"])}) for each in stored["outcome"][name])

    stored["points"] = tuple(Point(**each) for each in stored["points"])
    stored["outcome"] = Outcome(rebuilt(Trial, "trials"), rebuilt(Finalist, "finalists"))
    return TuningReport(**stored)


def _folder() -> Path:
    folder = cache_folder() / "tuning-reports"
    folder.mkdir(exist_ok=True)
    return folder


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
