import mgbdt
from tests.onnx_export.running import assert_close, messy, run


def test_a_model_that_has_learned_new_categories_twice():
    model = mgbdt.MGBDTRegressor("fast", epochs=3, random_state=0, n_jobs=1).fit(*messy(300, 0))
    for seed in (1, 2):
        X, y = messy(200, seed)
        model = model.update(X, y + 3 * (X["plan"] == f"only {seed}"))
    for seed in (1, 2, 3):
        X, _ = messy(100, seed)
        (found,) = run(model, X).values()
        assert_close(found, model.predict(X))
