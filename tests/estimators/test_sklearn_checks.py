from sklearn.utils.estimator_checks import parametrize_with_checks

from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor

WEIGHTS_ARE_NOT_COPIES = "Noise, bins and inner folds belong to rows, and a copy is another row."


@parametrize_with_checks(
    [
        MGBDTClassifier(epochs=10, cv=2),
        MGBDTRegressor(epochs=15, cv=2),
        MGBDTAutoencoder(epochs=2, cv=2),
        MGBDTClassifier("paper", hidden=(3, 3), epochs=10),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NOT_COPIES,
        "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NOT_COPIES,
    },
)
def test_scikit_learns_conventions(estimator, check):
    check(estimator)
