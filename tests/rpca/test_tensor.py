import numpy as np
import pytest
from numpy.linalg import norm

from rpca_bgsub import rpca


def tubal(shape, rank, corruption=0.1):
    """A t-product of random tensors, with entries near 1, and errors of up to ±5 for it."""
    random = np.random.default_rng(0)
    left, right = (
        random.normal(size=(shape[0], rank, shape[2])),
        random.normal(size=(rank, *shape[1:])),
    )
    slices = np.einsum("irk,rjk->ijk", np.fft.fft(left), np.fft.fft(right))
    errors = random.uniform(-5, 5, shape) * (random.random(shape) < corruption)
    return np.fft.ifft(slices).real / np.sqrt(rank * shape[2]), errors


def error(result, truth):
    return norm(result.low_rank - truth) / norm(truth)


@pytest.mark.parametrize(
    "shape", [(50, 50, 20), (40, 60, 7), (600, 90, 3), (50, 40, 2), (30, 30, 65)]
)
def test_a_low_tubal_rank_with_10_percent_errors_is_recovered(shape):
    truth, errors = tubal(shape, 3)
    result = rpca.tensor_pcp(truth + errors)
    assert result.converged and result.rank == 3 and error(result, truth) < 1e-3
    np.testing.assert_allclose(result.sparse, errors, atol=0.01)
    values = np.linalg.svd(np.fft.fft(truth).transpose(2, 0, 1), compute_uv=False)
    np.testing.assert_allclose(result.singular_values, values.mean(axis=0)[:3], rtol=1e-3)


@pytest.mark.parametrize("options", [{}, {"max_rank": 2}, {"noise": 0.1}], ids=str)
@pytest.mark.parametrize("depth", [3, 4])
def test_short_rows_give_what_fourier_slices_give(monkeypatch, depth, options):
    tensor = sum(tubal((40, 12, depth), 3))
    tensor[::5, ::4, 1] = np.nan
    short = rpca.tensor_pcp(tensor, **options)
    monkeypatch.setattr("rpca_bgsub.rpca.tensor.LONGEST_SHORT_ROW", 0)
    np.testing.assert_allclose(
        short.low_rank, rpca.tensor_pcp(tensor, **options).low_rank, atol=1e-6
    )


def test_pcp_on_the_unfolded_tensor_cannot_do_that():
    truth, errors = tubal((40, 60, 7), 3)
    assert error(rpca.pcp((truth + errors).reshape(40, -1)), truth.reshape(40, -1)) > 0.1


def test_one_slice_is_a_matrix(planted):
    matrix = planted((40, 30), corruption=0.4).matrix
    result = rpca.tensor_pcp(matrix[..., None])
    np.testing.assert_allclose(result.low_rank[..., 0], rpca.pcp(matrix).low_rank, atol=1e-8)


def test_missing_entries_are_filled_in_and_the_input_is_left_alone():
    truth, errors = tubal((60, 60, 6), 2, 0.05)
    gaps = np.random.default_rng(1).random(truth.shape) < 0.4
    tensor = np.where(gaps, np.nan, truth + errors)
    tensor.flags.writeable = False
    result = rpca.tensor_pcp(tensor)
    assert error(result, truth) < 1e-3 and not result.sparse[gaps].any()


def test_auto_rescues_a_case_that_the_default_lambda_loses():
    truth, errors = tubal((50, 50, 4), 17, 0.03)
    default, tuned = (rpca.tensor_pcp(truth + errors, lam=lam) for lam in (None, "auto"))
    assert error(default, truth) > 1e-2 and error(tuned, truth) < 1e-3


def test_noise_is_kept_out_and_a_rank_limit_holds():
    truth, errors = tubal((50, 50, 5), 2, 0.05)
    tensor = truth + errors + np.random.default_rng(1).normal(0, 0.01, truth.shape)
    result = rpca.tensor_pcp(tensor, noise=0.01)
    assert result.rank == 2 and error(result, truth) < 0.01
    assert rpca.tensor_pcp(tensor, max_rank=1).rank == 1


@pytest.mark.parametrize(
    ("dtype", "scale", "size"),
    [("f8", 1e300, 1), ("f4", 1e-30, 1), ("f8", 1, 1e200), ("f4", 1, 1e30)],
)
def test_neither_scale_nor_the_size_of_the_errors_matters(dtype, scale, size):
    truth, errors = tubal((40, 30, 4), 1, 0.05)
    result = rpca.tensor_pcp((scale * (truth + size * errors)).astype(dtype))
    assert result.low_rank.dtype == result.sparse.dtype == dtype
    np.testing.assert_allclose(result.low_rank / scale, truth, atol=0.01)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 5, 4), (6, 1, 3), (1, 1, 70), (3000, 40, 3)])
@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_degenerate_tensors_are_split_into_parts_that_add_up(shape, value):
    result = rpca.tensor_pcp(np.full(shape, value))
    np.testing.assert_allclose(result.low_rank + result.sparse, np.nan_to_num(value), atol=1e-3)


def test_results_are_identical_for_any_number_of_threads():
    tensor = sum(tubal((8000, 40, 3), 1)).astype(np.float32)
    one, three = (rpca.tensor_pcp(tensor, tol=0.05, growth=2, threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.low_rank, three.low_rank)


def test_bad_input_is_refused_and_giving_up_warns_the_caller():
    with pytest.raises(ValueError, match="tensor must have three dimensions"):
        rpca.tensor_pcp(np.eye(3))
    with pytest.raises(ValueError, match=r"^lam "):
        rpca.tensor_pcp(np.ones((2, 2, 2)), lam="best")
    with pytest.warns(rpca.ConvergenceWarning, match="tensor_pcp did not") as caught:
        rpca.tensor_pcp(sum(tubal((9, 9, 3), 1)), max_iter=1)
    assert caught[0].filename == __file__
