"""Words inside identifiers, and the case styles that a rename keeps."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrate.refactor.rename.words import Respelling, split_words


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("max_bs", "max bs"),
        ("__max__bs_", "max bs"),
        ("max-bs", "max bs"),
        ("maxBs", "max Bs"),
        ("MaxBS", "Max BS"),
        ("HTTPServer", "HTTP Server"),
        ("numGPUs", "num GPUs"),
        ("fp8e4m3", "fp8 e4 m3"),
        ("größeÄndern", "größe Ändern"),
        ("_", ""),
    ],
)
def test_a_name_splits_into_words(name, words):
    found = split_words(name)
    assert [word.text for word in found] == words.split()
    assert [name[word.start : word.end] for word in found] == words.split()


@pytest.mark.parametrize(
    ("rename", "before", "after"),
    [
        (
            "bs req",
            "bs max_bs MAX_BS MaxBs maxBs MaxBS",
            "req max_req MAX_REQ MaxReq maxReq MaxREQ",
        ),
        ("bs req", "_bs __bs bs_ bs2 bs_to_bs max-bs", "_req __req req_ req2 req_to_req max-req"),
        ("bs req", "abs probs JOBS bsearch Jobs", "abs probs JOBS bsearch Jobs"),
        ("bs num_reqs", "max_bs MAX_BS BS", "max_num_reqs MAX_NUM_REQS NUM_REQS"),
        ("bs num_reqs", "MaxBs maxBs bsTable Bs", "MaxNumReqs maxNumReqs numReqsTable NumReqs"),
        ("batch_size rows", "getBatchSize BATCH_SIZE batch-size", "getRows ROWS rows"),
        ("batch_size rows", "minibatch_size size_batch batch", "minibatch_size size_batch batch"),
        ("BatchSize RowCount", "batch_size BATCH_SIZE", "row_count ROW_COUNT"),
        ("bs num_reqs", "test_Bs Max_Bs", "test_NumReqs Max_Num_Reqs"),
        ("url URI", "UrlParser parse_url", "UriParser parse_uri"),
        ("size batch_size", "size max_size batch_size", "batch_size max_batch_size batch_size"),
        ("_bs _req", "_bs max_bs bs", "_req max_req bs"),
        ("v1 v2", "load_v1 load_v10 LoadV1", "load_v2 load_v10 LoadV2"),
        # Only the case or the underscores change, which says nothing of other names.
        ("maxBs max_bs", "maxBs MaxBs getMaxBs", "max_bs MaxBs getMaxBs"),
        ("load _load", "load load_all", "_load load_all"),
    ],
)
def test_each_name_keeps_its_style(rename, before, after):
    respell = Respelling(*rename.split(), exact=False)
    assert " ".join(map(respell, before.split())) == after


def test_text_is_respelled_name_by_name():
    respell = Respelling("bs", "req", exact=False)
    assert respell.in_text("--max-bs {MAX_BS}: jobs") == "--max-req {MAX_REQ}: jobs"


def test_an_exact_rename_takes_only_the_name_and_its_flag():
    respell = Respelling("max_bs", "max_req", exact=True)
    names = ["max_bs", "max-bs", "MAX_BS", "max_bs2", "get_max_bs"]
    assert list(map(respell, names)) == ["max_req", "max-req", *names[2:]]


STYLES = [
    "_".join,
    "-".join,
    lambda words: "_".join(words).upper(),
    lambda words: "".join(map(str.capitalize, words)),
    lambda words: words[0] + "".join(map(str.capitalize, words[1:])),
]
NEIGHBOURS = st.lists(st.sampled_from(["get", "jobs", "abs", "fp8"]), min_size=1, max_size=2)


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(STYLES),
    NEIGHBOURS,
    NEIGHBOURS,
    st.sampled_from([["bs"], ["batch", "size"]]),
    st.sampled_from([["req"], ["num", "reqs"], ["max", "bs"]]),
)
def test_any_style_is_kept_found_and_settled(style, head, tail, old, new):
    respell = Respelling("_".join(old), "_".join(new), exact=False)
    before, after = style([*head, *old, *tail]), style([*head, *new, *tail])
    assert respell(before) == after
    assert respell(after) == after
    assert any(needle in before.lower() for needle in respell.needles)
    assert any(sign in before for sign in respell.signs)
