"""The plan as a treemap. Python draws each level, so a plan of any size sends a few hundred tiles."""

import textwrap
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd
import streamlit as st

from dashboard.charts import chart_literal, hover
from engine.importing.report import counted
from engine.mapping.colours import PALETTE

HEIGHT = 290  # pixels; leaves eight rows of the pages table in a window of 768

# As many as can be read at that height.
_TOPICS, _PAGES_AT_A_GLANCE, _PAGES_IN_A_TOPIC = 24, 6, 80
_LINE = 15  # characters


class _Tile(NamedTuple):
    id: str
    parent: str
    label: str
    size: float
    colour: str
    about: str


def topic_colours(topics: pd.DataFrame) -> pd.Series:
    return pd.Series([PALETTE[place % len(PALETTE)] for place in range(len(topics))], topics["topic"])


def show_treemap(
    pages: pd.DataFrame,
    colours: pd.Series,
    *,
    inside: bool,
    weight_label: str,
    stamp: str,
    on_topic: Callable[[str | None], None],
    on_page: Callable[[int], None],
) -> None:
    """`inside` says that the pages are those of one opened topic; a click on its name then closes it."""
    import plotly.graph_objects as go

    sized = pages.assign(size=pages["weight" if pages["weight"].sum() > 0 else "keywords"])
    by_topic = sized.sort_values("size", ascending=False, kind="stable").groupby("topic", sort=False)
    topics = by_topic["size"].sum().nlargest(_TOPICS).index.tolist()
    if inside:
        title = "‹ All topics"
    elif by_topic.ngroups > len(topics):
        title = f"The {len(topics)} heaviest of {by_topic.ngroups:,} topics. Click one to open it"
    else:
        title = f"{counted(len(topics), 'topic')}. Click one to open it"
    tiles = [_Tile("all", "", title, 0, "rgba(0,0,0,0)", "")]
    for place, topic in enumerate(topics):
        tiles += _topic_tiles(by_topic.get_group(topic), place, colours[topic], inside, weight_label)

    # Plotly zooms on a click by itself, so each click gets a new chart, which starts at the top.
    clicks = st.session_state.get("treemap-clicks", 0)
    key = f"treemap-{hash((stamp, clicks)):x}"

    def respond() -> None:
        st.session_state["treemap-clicks"] = clicks + 1
        for point in st.session_state[key]["selection"]["points"]:
            place, _, page = point["id"].partition("/")
            if inside and page.isdigit():
                on_page(int(page))
            elif place == "all" or (inside and not page):
                on_topic(None)
            else:
                on_topic(topics[int(place)])

    ids, parents, labels, sizes, fills, abouts = zip(*tiles, strict=True)
    treemap = go.Treemap(
        ids=ids,
        parents=parents,
        labels=labels,
        values=sizes,
        hovertext=abouts,
        hoverinfo="text",
        textinfo="label",
        textfont={"size": 12},
        marker={"colors": fills, "line": {"width": 0}, "cornerradius": 3},
        marker_pad={"t": 20, "l": 2, "r": 2, "b": 2},
        tiling={"pad": 2},
        pathbar={"visible": False},
    )
    layout = {
        "height": HEIGHT,
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
        "uniformtext": {"minsize": 11, "mode": "hide"},
        "hoverlabel": {"align": "left"},
    }
    st.plotly_chart(
        go.Figure(treemap, layout),
        key=key,
        height=HEIGHT,
        on_select=respond,
        selection_mode="points",
        alt=f"Topics and their pages, sized by {weight_label.lower()}",
        config={"displayModeBar": False},
    )


def _topic_tiles(
    pages: pd.DataFrame, place: int, colour: str, inside: bool, weight_label: str
) -> Iterator[_Tile]:
    figures = {"Keywords": "keywords", weight_label: "weight", "Opportunity": "opportunity"}

    def totals(part: pd.DataFrame) -> list[str]:
        return [f"{label}: {part[name].sum():,.0f}" for label, name in figures.items()]

    topic, most = pages["topic"].iloc[0], _PAGES_IN_A_TOPIC if inside else _PAGES_AT_A_GLANCE
    about = hover(topic, counted(len(pages), "page"), *totals(pages))
    yield _Tile(str(place), "all", f"<b>{chart_literal(topic)}</b>", 0, _tint(colour, 0.2), about)
    for number, facts in pages.head(most).to_dict("index").items():
        lines = [f"{label}: {facts[name]:,.0f}" for label, name in figures.items()]
        about = hover(facts["page"], f"{'The pillar page of' if facts['pillar'] else 'In'} {topic}", *lines)
        label = "<br>".join(map(chart_literal, _wrapped(facts["page"])))
        fill = _tint(colour, 0.5 if facts["pillar"] else 0.24)
        yield _Tile(f"{place}/{number}", str(place), label, facts["size"], fill, about)
    if len(rest := pages.iloc[most:]):
        label = f"{len(rest):,} more"
        about = hover(f"{label} in {topic}", *totals(rest))
        yield _Tile(f"{place}/more", str(place), label, rest["size"].sum(), _tint(colour, 0.1), about)


def _wrapped(name: str) -> list[str]:
    return textwrap.wrap(name, _LINE, break_long_words=False, break_on_hyphens=False, max_lines=5)


def _tint(colour: str, opacity: float) -> str:
    """See-through, so that the theme's own text colour reads on it in light and dark."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
