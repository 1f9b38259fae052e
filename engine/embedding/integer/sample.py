"""The texts on which 8-bit layers learn the usual size of each channel. They are the same for every list,
so a keyword's vector never depends on its company."""

import numpy as np

from engine.embedding.model import Model
from engine.embedding.padding import padded

_TEXTS = (
    "tent|jazz|mortgage|zanzibar|dentist near me|cheap flights to lisbon|how to descale a kettle|"
    "iphone 15 pro max case|what is a credit score?|women's waterproof boots size 7|symptoms of low iron|"
    "python sort a list of tuples|1998 ford ranger fuel pump|best thriller novels 2026|vegan lasagne|"
    "can dogs eat grapes|tax return deadline|who won the world cup in 1966|3 bed houses for sale, leeds|"
    "guitar chords for beginners|gmail login|5 kg in pounds|wedding speech ideas|solar panel cost per watt|"
    "why is my basil turning yellow|nurse jobs part-time|amazon.com returns|ps5 vs xbox|divorce lawyer fees|"
    "weather tomorrow|fahrrad kaufen gebraucht|hôtel pas cher à nice|receta de tortilla|купить ноутбук|"
    "東京 天気|موعد الصلاة|The museum opens at nine, and children under twelve get in free.|"
    "Compare 40 broadband deals (from $25 a month) and switch today!"
)


def sample_batch(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Token ids and their mask."""
    return padded(model.encode(_TEXTS.split("|")), model.pad_id)
