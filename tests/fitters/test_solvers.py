import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.svm import NuSVR

from facewire_train.fitting import solvers
from facewire_train.fitting.haar import boost


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    features = rng.normal(1, 1, (150, 6)).astype(np.float32)
    return features, (features @ rng.normal(size=(6, 2)) + rng.normal(size=(150, 2))).astype(np.float32)


@pytest.mark.parametrize("nu", [0.001, 0.4])
def test_the_dual_solver_agrees_with_libsvm(problem, nu):
    features, updates = problem
    gram, limit = features @ features.T / 6, 20 / (nu * 150)
    weights, bias = solvers.minimise_dual(gram, updates[:, 0].copy(), 10.0, limit, 1e-4)
    reference = NuSVR(nu=nu, C=limit, kernel="precomputed", tol=1e-5).fit(gram, updates[:, 0])
    assert gram @ weights + bias == pytest.approx(reference.predict(gram), abs=0.01)


def test_the_asymptotic_solver_minimises_the_thesis_cost(problem):
    features, updates = problem
    bound = solvers.error_bounds(updates)[0]
    targets, weight = updates[:, 0].astype(float) / bound, 0.1 * features.var(axis=0).mean() * 150

    def cost(unknowns):
        errors = features @ unknowns[:-1] + unknowns[-1] - targets
        return weight * unknowns[:-1] @ unknowns[:-1] + (1 / (1 - errors**2).clip(1e-9)).sum()

    learnt = solvers.asymptotic(features, updates, penalty=0.1)
    assert np.r_[learnt.gain[0], learnt.bias[0]] / bound == pytest.approx(minimize(cost, np.zeros(7)).x, abs=2e-3)


def test_a_local_regression_moves_each_point_by_its_own_features_only(problem):
    features, _ = problem
    basis = np.linalg.qr(np.random.default_rng(1).normal(size=(4, 4)))[0]
    moves = features[:, [0, 1, 3, 4]] + features[:, [5, 5, 2, 2]]  # the second term is the other point's
    remoteness = np.kron([[1, np.inf], [np.inf, 1]], np.ones(3))
    learnt = solvers.local_least_squares(
        features, moves @ basis.T, penalty=1e-4, basis=basis.reshape(4, 2, 2), remoteness=remoteness
    )
    gain = basis.T @ learnt.gain
    assert gain == pytest.approx(np.eye(6)[[0, 1, 3, 4]], abs=0.25)
    assert gain[np.isinf(remoteness).repeat(2, axis=0)] == pytest.approx(0, abs=1e-5)
    assert learnt.predict(features).mean(0) @ basis == pytest.approx(moves.mean(0), abs=1e-4)


def test_a_hard_bound_leaves_a_smaller_worst_error_than_least_squares(problem):
    features, updates = problem
    bounded = solvers.support_vectors(features, updates, nu=0.001, capacity=100)
    squared = solvers.least_squares(features, updates, penalty=1e-3)
    assert np.abs(bounded.predict(features) - updates).max() < np.abs(squared.predict(features) - updates).max()


@pytest.mark.parametrize(
    "solve", [boost, lambda *data: solvers.radial_support_vectors(*data, nu=0.5, capacity=300, width=0.7)]
)
def test_nonlinear_regressors_learn_what_no_line_can(solve):
    features = np.random.default_rng(0).uniform(-1, 1, (600, 3)).astype(np.float32)
    updates = np.abs(features[:, :1]) - 0.5
    errors = solve(features[:400], updates[:400]).predict(features[400:]) - updates[400:]
    assert errors.std() < 0.35 * updates.std()
