"""What a searcher wants: the file's own label where there is one, otherwise read from the wording."""

import numpy as np
import pandas as pd

INTENTS = ("Informational", "Commercial", "Transactional", "Navigational")


def _words(*phrases: str) -> str:
    return rf"(?:^|[^\pL\pN])(?:{'|'.join(phrases)})(?:$|[^\pL\pN])"


# The first cue that matches decides, so "how to buy a house" is informational and "best price on
# tyres" transactional. The lists are written from the usual definitions of the four intents.
CUES = (
    (
        "Informational",
        r"^(?:how|what|whats|why|when|who|is|are|can|does|do|did|should|will|"
        r"cara|apa|cómo|como|qué|comment|pourquoi|wie|warum|hoe) ",
    ),
    (
        "Navigational",
        r"www|https?:|\.(?:com|org|net|gov|edu|io|co\.[a-z]{2})\b|"
        + _words(
            "log ?(?:in|on)|sign ?(?:in|on)|my ?account|account access|portal|web ?mail|inbox",
            "home ?page|official (?:site|page)|website$|com$|gov$|org$|customer (?:service|support|care)",
            "contact (?:us|number)|phone number|opening (?:hours|times)|online banking|careers",
            "anmelden|connexion|iniciar sesión",
        ),
    ),
    (
        "Transactional",
        _words(
            "buy|purchase|order online|for sale|on sale|sale$|shop|clearance|cheap|cheapest|deals?",
            "coupons?|discounts?|promo|vouchers?|prices?|pricing|quotes? (?:online|for)|quote$",
            "hire|for rent|rentals?|booking|book an?|tickets?|near me|nearby|delivery|wholesale",
            "downloads?|install$|apply (?:for|online)|sign ?up|subscribe|subscription|free trial",
            "pay (?:my|bill|online)|watch online|play online|printable|templates?|converter",
            "kaufen|preise?|günstig|acheter|prix|pas cher|comprar|precios?|preço|barato|kopen",
            "beli|harga|biaya|murah|terdekat",
        ),
    ),
    (
        "Informational",
        _words(
            "how to|recipes?|guide|tutorials?|tips|ideas|examples?|meaning|definition|define",
            "symptoms|causes|history|facts|benefits|diy|explained|rezepte?|recettes?|recetas?",
        ),
    ),
    (
        "Commercial",
        _words(
            "best|top (?:[0-9]+|ten|rated)|reviews?|ratings?|vs|versus|compare|comparison",
            "alternatives?|brands|costs?|rates|affordable|recommended|worth it",
            "companies|providers|suppliers|lenders|agency|agencies|software",
            "beste[nrs]?|vergleich|meilleure?s?|avis|mejor(?:es)?|melhor(?:es)?|terbaik",
        ),
    ),
)

# A keyword with no cue says little, so in a page's vote it counts for a quarter of its weight.
UNCUED_VOTE = 0.25


def infer_intents(texts: pd.Series) -> pd.Series:
    """The intent that each text's wording shows; NA where it has no cue."""
    import pyarrow as pa
    import pyarrow.compute as pc

    lower = pc.utf8_lower(pa.array(texts, pa.large_string()))
    found = [pc.match_substring_regex(lower, cue).to_numpy(zero_copy_only=False) for _, cue in CUES]
    codes = np.select(found, [INTENTS.index(intent) for intent, _ in CUES], -1)
    return pd.Series(pd.Categorical.from_codes(codes, INTENTS), texts.index).astype("str")


def keyword_intents(keywords: pd.DataFrame) -> pd.DataFrame:
    """Per keyword: intent, intent_inferred, and vote (the share of its weight that counts for its page)."""
    cued = infer_intents(keywords["keyword"])
    if "brand" in keywords:
        cued = cued.mask(cued.isna() & keywords["brand"], "Navigational")
    if "cost" in keywords:
        cued = cued.mask(cued.isna() & (keywords["cost"] > 0), "Commercial")
    own = keywords["intent"] if "intent" in keywords else pd.Series(index=keywords.index, dtype="str")
    return pd.DataFrame(
        {
            "intent": own.fillna(cued).fillna(INTENTS[0]),
            "intent_inferred": own.isna(),
            "vote": np.where(own.isna() & cued.isna(), UNCUED_VOTE, 1.0),
        }
    )


def group_intents(intents: pd.DataFrame, groups: np.ndarray, weights: np.ndarray, count: int) -> pd.DataFrame:
    """The heaviest intent of each group. Inferred intents vote only where the file gives none."""
    codes, labels = pd.factorize(intents["intent"])
    holds = np.array([[each.lower() in label.lower() for each in INTENTS] for label in labels], bool)
    holds = holds.reshape(-1, len(INTENTS))[codes]
    given = ~intents["intent_inferred"].to_numpy() & holds.any(axis=1)
    inferred = np.bincount(groups, given, count) == 0
    votes = (weights + 1) * intents["vote"].to_numpy() * (given | inferred[groups])
    tally = np.stack([np.bincount(groups, votes * column, count) for column in holds.T], axis=1)
    winners = pd.array(np.array(INTENTS)[tally.argmax(axis=1)], "str")
    return pd.DataFrame({"intent": winners, "intent_inferred": inferred})
