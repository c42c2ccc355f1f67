"""Study files for tests, and a reader of pages."""

from html.parser import HTMLParser

MARKUP = "<script>alert&lt</script>"
SHORT = "sampling = { chains = 2, warmup = 5, draws = 5 }"
SAMPLE = """
[samples.young]
path = "Sim"
age = "2;0-2;3"
hold_out = 1
"""
SMALL = f'abstract = "none"\nbaselines = []\norder = false\n{SHORT}\n{SAMPLE}'
EVERYTHING = f"""
title = "<b>Costs $5^$</b>"
citations = ["Someone (2020)."]
variants = ["paper", {{ name = "by-sign", children = "sign", sampling = {{ chains = 1, warmup = 5, draws = 6 }} }}]
{SHORT}
{SAMPLE}gold = "trees/unknown.trees"

[samples.old]
path = "Sim"
age = "2;8-2;11"
hold_out = 0.2

[samples.odd]
path = "odd.txt"
hold_out = 0.2
gold = {{ path = "trees/odd.trees", max_words = 5 }}

[classes]
samples = "old"
{SHORT}

[cross_validation]
samples = ["old"]
folds = 3
{SHORT}

[learning_curves]
samples = ["young"]
sizes = [100, 5000]
{SHORT}

[development.sim]
path = "Sim"
utterances = 200
test_utterances = 100
windows = 3
{SHORT}

[grid]
samples = ["young"]
concentration = [10, 100]
{SHORT}
"""


class Page(HTMLParser):
    """The tags, addresses and text that a browser would find."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data
