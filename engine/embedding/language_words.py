"""What gives away a language that is written in Latin letters.

Searches have little grammar, so beside each language's small words are its words for buying, asking and
comparing. Words that English searches also use (die, van, los, come, do) are left out.
"""

_WORDS = {
    "English": """the of for to and with how what is are best near me my you your why when where which who
        can does from on at by cheap free buy price prices cost new used review reviews sale women womens
        men mens kids recipe recipes home without make get much many not it easy good""",
    "German": """der das und für fuer mit ohne wie ist ein eine einen im zum zur bei aus auf nach vom von
        oder nicht ich kann wann warum welche welcher wo gegen kaufen günstig günstige guenstig kosten
        kostenlos preis preise vergleich erfahrungen beste besten damen herren kinder rezept rezepte selber
        machen nähe gebraucht mieten bestellen anleitung größe angebot rechner schwarz weiß einfach deutsch
        wohnung""",
    "Spanish": """de del el para por que qué cómo como una es se en y sin cuanto cuánto donde dónde cual
        cuál hacer comprar precio precios barato baratos barata baratas mejor mejores gratis cerca mujer
        hombre niños receta recetas venta alquiler ofertas opiniones curso tienda sirve fácil ropa
        seguro""",
    "French": """de du des le les pour avec sans et en une est au aux sur dans pas cher chère quel quelle
        pourquoi combien où faire acheter achat prix meilleur meilleure gratuit gratuite femme homme enfant
        recette recettes vente occasion comparatif maison facile voiture autour moi""",
    "Portuguese": """de da das dos para com sem em uma que como qual onde quanto não fazer comprar preço
        barato melhor melhores grátis perto feminino feminina masculino masculina infantil receita receitas
        venda aluguel loja curso é""",
    "Italian": """di della delle dei degli il le gli che cosa dove quanto senza una da nel alla sono
        comprare prezzo prezzi migliore migliori gratis offerte vicino uomo bambini ricetta ricette vendita
        affitto usato usate recensioni economici fatto è""",
    "Dutch": """de het een voor zonder en hoe wat waar welke bij naar uit op kopen goedkoop goedkope prijs
        kosten beste gratis dames heren kinderen recept maken zelf huren tweedehands aanbieding ervaringen
        vergelijken buurt""",
    "Indonesian": """cara di yang untuk dengan dari ke apa itu adalah dalam pada tidak bisa berapa bagaimana
        membuat buat harga murah terbaik terdekat terbaru gratis jual beli biaya contoh belajar kursus resep
        wanita pria anak rumah tempat jasa fungsi pengertian menggunakan""",
    "Swedish, Danish or Norwegian": """och og för på til med hur vad hvad hva hvordan är att av af bästa
        bäst bedste beste billig billiga billige köpa køb kjøpe pris herr herre recept opskrift
        oppskrift""",
    "Polish": """na dla jak czy się nie od po ile gdzie jaki jaka jakie cena ceny tanie najlepsze opinie
        sklep damskie męskie dzieci przepis zrobić""",
    "Turkish": """ve ile için nasıl nedir ne kaç en iyi fiyat fiyatı fiyatları ucuz kadın erkek çocuk tarifi
        yapılır satılık kiralık modelleri""",
    "Vietnamese": "của và là cho có không cách giá rẻ mua bán tại ở gì nhất tốt làm nữ bao nhiêu",
}
WORDS = {language: frozenset(words.split()) for language, words in _WORDS.items()}

# Spellings that are common in a language's nouns and rare in English, for lists that are nothing but nouns.
SPELLINGS = {
    "German": r"[äöüß]|\w{3}(ungen|[^aeo]ung|keit|heit|schaft)$|^sch[lmnrw]|sch(en?|uhe?)$|ocken",
    "Spanish": r"[ñáíóú]|(cion|ciones|dades|mientos?|ador[ae]s|illos|eras)$",
    "French": r"[àâçèéêîôûœ]|\w{2}(eaux|eux|euses?|aires?|iques|ieres?)$",
    "Portuguese": r"[ãõç]|\w{2}(inh[ao]s?|eir[ao]s?|agem)$",
    "Italian": r"(zion[ei]|aggio|gli[aeio]|ett[io]|ezza)$",
    "Dutch": r"\wij[dfklnstz]|\w(tjes?|heid|ingen)$|\w(aa[dklmnrst]|uu[rt]|oe[kn]en)",
    "Indonesian": r"^(meng|meny|peng|peny)\w{4}|\w{3}(nya|[^s]kan|asi)$",
    "Swedish, Danish or Norwegian": r"[åøæ]",
    "Polish": r"[ąćęłńśźż]|cz|sz[aeoy]|rz[ey]",
    "Turkish": r"[ğış]|\w{2}(lar[ıi]|leri)$",
    "Vietnamese": r"[ăđơư\u1ea0-\u1ef9]",
}
