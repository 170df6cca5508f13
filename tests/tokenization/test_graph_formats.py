import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsum.tokenization.graph_formats import SDP_HEADER, format_sdp, graphs_from_lines, read_graphs
from semsum.tokenization.graphs import Graph

OTTERS = Graph(["Otters", "eat", "clams", "."], [(1, "ARG1", 0), (1, "ARG2", 2)], [1])
SDP = """#SDP 2015
#1
1\tOtters\t_\t_\t-\t-\t_\tARG1
2\teat\t_\t_\t+\t+\t_\t_
3\tclams\t_\t_\t-\t-\t_\tARG2
4\t.\t_\t_\t-\t-\t_\t_

"""
CONLLU = """# newdoc

# text = Otters can't sing
1\tOtters\t_\t_\t_\t_\t4\tnsubj\t{}\t_
2-3\tcan't\t_\t_\t_\t_\t_\t_\t_\t_
2\tca\t_\t_\t_\t_\t4\taux\t{}\t_
3\tn't\t_\t_\t_\t_\t_\t_\t_\t_
4\tsing\t_\t_\t_\t_\t0\troot\t{}\t_
4.1\tsing\t_\t_\t_\t_\t_\t_\t4:conj\t_
"""


@st.composite
def graphs(draw):
    words = draw(st.lists(st.sampled_from(["a", "#", "+", "-", "_", "é", "1,250"]), max_size=6))
    if not words:
        return Graph([], [])
    nodes = st.integers(0, len(words) - 1)
    labels = draw(st.dictionaries(st.tuples(nodes, nodes), st.sampled_from(["ARG1", "_and_c"])))
    return Graph(
        words, [(head, label, tail) for (head, tail), label in labels.items()], sorted(draw(st.sets(nodes)))
    )


def test_sdp_is_written_as_specified():
    assert SDP_HEADER + format_sdp(OTTERS, 1) == SDP


@given(st.lists(graphs(), max_size=4))
def test_what_is_written_is_read_back(originals):
    text = SDP_HEADER + "".join(format_sdp(graph, number) for number, graph in enumerate(originals))
    assert list(graphs_from_lines(text.splitlines())) == originals


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.sdp", SDP.encode()),
        ("a.sdp.gz", gzip.compress(SDP.encode())),
        ("windows.sdp", SDP.replace("\n", "\r\n").encode("utf-8-sig")),
        ("unfinished.sdp", SDP.strip().encode()),
        ("spaced.sdp", (SDP + "\n \n").replace("#1", "\n#1").encode()),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert list(read_graphs(tmp_path / name)) == [OTTERS]


def test_conllu_gives_the_tree_or_else_the_enhanced_graph():
    words = ["Otters", "ca", "n't", "sing"]
    tree = CONLLU.format("_", "_", "_").splitlines()
    assert list(graphs_from_lines(tree)) == [Graph(words, [(3, "nsubj", 0), (3, "aux", 1)], [3])]
    enhanced = CONLLU.format("2:nsubj:xsubj|4:nsubj|4.1:nsubj", "4:aux", "0:root").splitlines()
    edges = [(1, "nsubj:xsubj", 0), (3, "nsubj", 0), (3, "aux", 1)]
    assert list(graphs_from_lines(enhanced)) == [Graph(words, edges, [3])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SDP.replace("\tARG2", ""), "line 5: 0 argument columns, but the sentence has 1 predicates"),
        (SDP.replace("3\tclams", "7\tclams"), 'line 5: word ID "7" where 3 should be'),
        (SDP.replace("+\t+", "+\tyes"), "line 4: expected SDP's"),
        (SDP.replace("\t", " "), "line 3: neither SDP 2015"),
        (CONLLU.format("9:nsubj", "_", "_"), 'line 4: "9:nsubj" is not HEAD:LABEL with a head in 0 to 4'),
    ],
)
def test_a_malformed_graph_names_its_file_and_line(tmp_path, text, message):
    (tmp_path / "bad.sdp").write_text(text)
    with pytest.raises(ValueError, match=f"bad.sdp: {message}"):
        list(read_graphs(tmp_path / "bad.sdp"))


def test_an_edge_needs_its_words():
    with pytest.raises(ValueError, match="2 words has no word 2"):
        Graph(["a", "b"], [(0, "ARG1", 2)])
