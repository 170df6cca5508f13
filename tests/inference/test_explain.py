from collections import defaultdict
from html.parser import HTMLParser

import pytest

from semsum.cli.main import main
from semsum.inference.explanation import explain
from semsum.inference.page import render_page

JOBS = "Quillfeather Robotics will cut 1,250 jobs by March 2031, it said on Monday."


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_explained_headline_is_the_pipelines(summarizer):
    explanation = explain(summarizer, f"OSLO (Wire) - {JOBS} Unions objected.")
    assert [{"summary_text": explanation.headline.text}] == summarizer(JOBS)
    assert (
        " ".join(word.text for word in explanation.headline_words).split()
        == explanation.headline.text.split()
    )


def test_a_rare_name_is_shown_as_copied_from_its_place(summarizer):
    explanation = explain(summarizer, JOBS)
    [name] = [word for word in explanation.headline_words if word.text == "Quillfeather"]
    assert name.origins == [0] and 0 < name.copied <= 1
    if summarizer.model.config.copy_only_token_ids:  # the large model's backbone spells names by itself
        assert name.copied > 0.5


def test_the_arcs_are_the_parsers_and_each_words_attention_sums_to_one(summarizer):
    explanation = explain(summarizer, JOBS)
    edges = summarizer.tokenizer.parse([JOBS])[0].edges if summarizer.tokenizer.edge_labels else []
    assert [(arc.head, arc.label, arc.tail) for arc in explanation.arcs] == edges
    totals = defaultdict(float)
    for arc in explanation.arcs:
        for layer, (at_head, at_tail) in enumerate(arc.attention):
            totals[layer, arc.head] += at_head
            totals[layer, arc.tail] += at_tail
    assert list(totals.values()) == pytest.approx([1] * len(totals), abs=1e-4)


@pytest.mark.parametrize("document", ["Thanks", "🎉", "北京市政府周一宣布修建地铁。"])
def test_a_sentence_with_nothing_to_parse_has_a_page(summarizer, document):
    assert document in Page(render_page(explain(summarizer, document))).text


def test_markup_in_a_sentence_is_text_on_a_page_that_fetches_nothing(tmp_path):
    document = 'Hackers put <script>alert(1)</script> and "><img src=x onerror=alert(2)> on {{ 7*7 }} sites'
    assert main(["explain", document, "--output", str(tmp_path / "page.html")]) == 0
    page = Page((tmp_path / "page.html").read_text())
    assert document in page.text and "svg" in page.tags
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert page.attributes.isdisjoint({"src", "href", "onerror"})
