from sklearn.utils.estimator_checks import parametrize_with_checks

from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTImputer, MGBDTRegressor

WEIGHTS_ARE_NOT_COPIES = "Noise, bins and inner folds belong to rows, and a copy is another row."
CROSS_FITTED = "A bagged model's fit_transform is out of fold on purpose, as TargetEncoder's is."


def expected_failures(estimator):
    if isinstance(estimator, MGBDTImputer):
        return {}
    reasons = {
        "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NOT_COPIES,
        "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NOT_COPIES,
    }
    if isinstance(estimator, MGBDTClassifier | MGBDTRegressor) and estimator.preset == "auto":
        reasons["check_transformer_general"] = CROSS_FITTED
        reasons["check_transformer_data_not_an_array"] = CROSS_FITTED
    return reasons


@parametrize_with_checks(
    [
        MGBDTClassifier(epochs=2, cv=2),
        MGBDTRegressor(epochs=3, cv=2),
        MGBDTAutoencoder(epochs=2, cv=2),
        MGBDTImputer(epochs=1, cv=2),
        MGBDTClassifier("paper", hidden=(3,), epochs=10),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)
