import gc
import math
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.embedding import int16_kernel
from engine.embedding.cpu import CpuBackend
from engine.embedding.int16_layers import Int16Dense, PackedLayer
from engine.embedding.processor import usable_cores
from engine.errors import InputError

needs_avx2 = pytest.mark.skipif(not int16_kernel.suits_processor(), reason="the kernel is not used here")


def dense(x, weight, bias, gelu=False):
    x, weight, bias = np.float32(x), np.float32(weight), np.float32(bias)
    guarded = np.full((len(x) + 1, len(weight)), 7, np.float32)
    int16_kernel.multiply(x, *int16_kernel.pack(weight), bias, guarded[:-1], gelu)
    assert (guarded[-1] == 7).all()
    return guarded[:-1]


@needs_avx2
@settings(max_examples=40)
@given(st.integers(1, 200), st.sampled_from([16, 48, 1536]), st.sampled_from([16, 80]), st.integers(-6, 6))
def test_the_integer_kernel_matches_a_float_product(rows, depth, width, exponent):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, depth)) * 10.0**exponent
    weight, bias = random.normal(size=(width, depth)), random.normal(size=width) * 10.0**exponent
    expected = x @ weight.T + bias
    assert np.linalg.norm(dense(x, weight, bias) - expected) < 1e-3 * np.linalg.norm(expected)


@needs_avx2
def test_the_largest_possible_sums_and_zero_rows_do_not_overflow():
    spike = np.eye(3072)[0] * 500
    x = np.array([np.ones(3072), -np.ones(3072), spike, -spike, np.zeros(3072)])
    weight = np.resize(x, (16, 3072))
    np.testing.assert_allclose(dense(x, weight, np.ones(16)), x @ weight.T + 1, rtol=1e-3)


@needs_avx2
def test_the_kernel_follows_gelu_into_both_tails():
    x = np.concatenate([np.linspace(-6, 6, 1596), [-1000, -50, 50, 1000]])
    expected = [value * (1 + math.erf(value / math.sqrt(2))) / 2 for value in x]
    result = dense(np.zeros((1, 16)), np.zeros((1600, 16)), x, gelu=True)[0]
    np.testing.assert_allclose(result, expected, atol=2e-4, rtol=1e-4)


@needs_avx2
def test_a_keyword_gets_the_same_bits_in_any_batch(minilm_backend):
    ids = np.random.default_rng(0).integers(1000, 20_000, (31, 7), np.int32)
    together = minilm_backend.run(ids, np.ones_like(ids))
    for rows in (slice(0, 1), slice(5, 7), slice(13, 31)):
        assert np.array_equal(minilm_backend.run(ids[rows], np.ones_like(ids[rows])), together[rows])


@needs_avx2
def test_new_batch_shapes_and_discarded_back_ends_leave_nothing_behind(letters):
    def alive(kind):
        gc.collect()
        return sum(type(each) is kind for each in gc.get_objects())

    layers = alive(PackedLayer)
    backend = CpuBackend(letters)
    operations = alive(Int16Dense)
    for length in range(3, 8):
        backend.run(np.ones((2, length), np.int32), np.ones((2, length), np.int32))
    assert (alive(Int16Dense), alive(PackedLayer)) == (operations, layers + 12)
    del backend
    assert alive(PackedLayer) == layers


def test_a_damaged_stored_graph_is_made_again(letters, own_home):
    ids = np.ones((1, 4), np.int32)
    expected = CpuBackend(letters).run(ids, ids)
    (stored,) = own_home.glob("cache/graphs/*")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert np.array_equal(CpuBackend(letters).run(ids, ids), expected)


def test_precision_can_be_forced_and_a_wrong_one_is_refused(letters, monkeypatch):
    monkeypatch.setenv("KEYGROVE_CPU_PRECISION", "FP32")
    assert CpuBackend(letters).precision == "fp32"
    monkeypatch.setenv("KEYGROVE_CPU_PRECISION", "int4")
    with pytest.raises(InputError, match="cannot embed in 'int4'"):
        CpuBackend(letters)


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("", {}, 8),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/pod/app", {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "max 100000"}, 1),
        ("4:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
    ],
)
def test_cores_are_limited_by_affinity_and_by_container_quotas(groups, files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(8)), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores
