"""Times, as the analyst would say them."""

import time
from datetime import date

from engine.importing.report import counted


def time_ago(moment: float) -> str:
    minutes = int(time.time() - moment) // 60
    if minutes < 1:
        return "just now"
    if minutes < 60:
        return f"{counted(minutes, 'minute')} ago"
    if minutes < 24 * 60:
        return f"{counted(minutes // 60, 'hour')} ago"
    return f"{date.fromtimestamp(moment):%d %b %Y}".lstrip("0")
