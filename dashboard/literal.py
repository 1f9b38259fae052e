"""Users' text, kept as text. Streamlit reads labels, captions, toasts and alerts as Markdown.

`st.text`, the options of a select box and the cells of a table are plain already.
"""

import re

# Streamlit makes emoji, arrows, dashes and links from these after the escapes are gone, so a backslash
# does not protect them. A span of their own does.
_REWRITTEN = r"[:@<>~]|-(?=-)|(?<=www)\."
_SPECIAL = re.compile(rf"({_REWRITTEN})|[!-/:-@\[-`{{-~]", re.IGNORECASE)


def literal(text: object) -> str:
    """Markdown that shows exactly this text, on one line."""
    return _SPECIAL.sub(_protect, " ".join(str(text).split()))


def _protect(match: re.Match[str]) -> str:
    escaped = f"\\{match[0]}"
    return f':color[{escaped}]{{foreground="currentcolor"}}' if match[1] else escaped
