"""The apostrophe that stops a spreadsheet running a CSV cell as a formula, and its exact inverse."""

import pyarrow as pa
import pyarrow.compute as pc

# Text that already looks guarded is guarded again, so removing one apostrophe always gives the original.
# Excel in East Asian locales also takes the full-width signs as the start of a formula.
_RISKY = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"


def guard(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^({_RISKY})", r"'\1", max_replacements=1)


def unguard(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^'({_RISKY})", r"\1", max_replacements=1)
