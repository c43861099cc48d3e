import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kqpath import datasets
from kqpath.datasets import example1, example2, example3


@pytest.mark.parametrize(
    ("example", "shape", "edge"),
    [(example1, (30, 1), 6), (example2, (50, 2), 3), (example3, (30, 1), 7)],
)
def test_sizes_ranges_and_seeds(example, shape, edge):
    sample = example(random_state=0)
    assert (sample.X.shape, sample.y.shape) == (shape, shape[:1])
    assert_array_equal(sample.y, example(random_state=0).y)
    assert not np.array_equal(sample.y, example(random_state=1).y)
    X = example(10_000, random_state=0).X
    assert_allclose([X.min(), X.max()], [-edge, edge], atol=0.01)


def test_medians_worked_by_hand():
    assert_allclose(example1().true_quantile([0, 1], 0.5), [10, 10 / np.e])
    assert_allclose(example2().true_quantile([[-1, 1]], 0.5), 5 + 10 / np.e**10 + 2 / np.e**13)
    assert_allclose(example3().true_quantile([np.pi / 5], 0.5), 5)


@pytest.mark.parametrize(
    ("noise", "offset"),
    [
        ("normal", 1.281552),
        ("t3", 1.637744),
        ("heteroscedastic_uniform", 0.8 * 5 / 1.5),
        ("heteroscedastic_normal", 1.281552 * 5 / 3),
    ],
)
def test_upper_decile_at_norm_five(noise, offset):
    sample, row = example2(noise=noise), [[3, 4]]
    assert_allclose(sample.true_quantile(row, 0.9) - sample.true_quantile(row, 0.5), offset, 1e-6)


@pytest.mark.parametrize("noise", datasets.NOISES)
@pytest.mark.parametrize("example", [example1, example2, example3])
def test_true_quantile_covers_its_share_near_and_far(example, noise):
    sample = example(60_000, noise, random_state=0)
    below = sample.y < sample.true_quantile(sample.X, 0.1)
    near = np.linalg.norm(sample.X, axis=1) < 2.5
    assert_allclose([below[near].mean(), below[~near].mean()], 0.1, atol=0.007)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: example1(noise="cauchy"), "noise must be one of"),
        (lambda: example1(0), "n must be"),
        (lambda: example1(2.5), "n must be"),
        (lambda: example1().true_quantile([0.0], 1), "quantile must"),
        (lambda: example2().true_quantile([0.0, 1.0], 0.5), "X has 1 columns"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_engel():
    data = datasets.load_engel()
    assert data.X.shape == (235, 1)
    assert_allclose([data.X.mean(), data.y.mean()], [982.473, 624.150], atol=1e-3)


def test_co2():
    data = datasets.load_co2()
    assert data.X.shape == (2225, 1)
    assert_allclose(data.X[0], 1958 + 87 / 365, atol=1 / 365)  # 29 March
    assert (np.diff(data.X[:, 0]) > 0).all()
    assert (data.y[0], data.y[-1]) == (316.1, 371.5)
