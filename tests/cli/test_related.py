from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import mgbdt
from tests.related.conftest import DAY, make_shop

FIT = "fit t.csv --target y --time date --config trees.toml -o m.mgbdt"
LAYER = 'features = [{kind = "history", max_features = 8, trees = false}]'
JOIN = "--related orders=orders.csv,on=customer,time=placed"


@pytest.fixture
def files(shell):
    X, y, orders = make_shop(60)
    X.assign(y=y).to_csv("t.csv", index=False)
    orders.to_csv("orders.csv", index=False)
    Path("trees.toml").write_text(
        'preset = "trees"\nepochs = 6\nrandom_state = 0\nn_jobs = 1\n' + LAYER
    )
    return X, y, orders


def test_related_files_are_read_as_python_reads_them(shell, files):
    X, _, orders = files
    assert "by more than 1:00:00" in shell.ok(f"{FIT} {JOIN},delay=1h").out.replace("\n    ", " ")
    predicted = shell.ok("predict m.mgbdt t.csv --related orders=orders.csv").numbers("prediction")
    expected = mgbdt.load("m.mgbdt").predict(X, related={"orders": orders})
    assert_allclose(predicted, expected, rtol=1e-6)
    explained = shell.ok("explain m.mgbdt t.csv --related orders=orders.csv")
    assert explained.numbers("shap_orders.spend").std() > predicted.std() / 2
    scores = shell.ok("evaluate m.mgbdt t.csv --target y --related orders=orders.csv").out
    assert '"r2": 0.9' in scores
    orders[:0].to_csv("none.csv", index=False)
    alone = shell.ok("predict m.mgbdt t.csv --related orders=none.csv").numbers("prediction")
    assert alone.max() < predicted.mean()
    for spelling in ("{}.0", "{:05}"):
        orders.assign(customer=orders.customer.map(spelling.format)).to_csv("re.csv", index=False)
        shell.fails("predict m.mgbdt t.csv --related orders=re.csv", "matches no row of X: X has")
    shell.fails("predict m.mgbdt t.csv", "--related orders=FILE")
    shell.fails(f"predict m.mgbdt t.csv {JOIN}", "just NAME=FILE")
    shell.fails("predict m.mgbdt t.csv --related orders=orders.csv -o orders.csv", "orders.csv")


def test_an_update_reads_the_related_files(shell, files):
    X, y, orders = files
    shell.ok(f"{FIT} {JOIN}")
    X, orders = X.assign(date=X.date + 91 * DAY), orders.assign(placed=orders.placed + 91 * DAY)
    orders.to_csv("orders.csv", index=False)
    X.assign(y=2 * y).to_csv("recent.csv", index=False)
    shell.ok("update m.mgbdt recent.csv --target y --related orders=orders.csv -o newer.mgbdt")
    related = {"orders": orders}
    predicted = mgbdt.load("newer.mgbdt").predict(X, related=related)
    assert abs(predicted - 2 * y).mean() < y.std() / 2
    newer = mgbdt.load("m.mgbdt").update(X, 2 * y, related=related)
    assert_allclose(newer.predict(X, related=related), predicted, rtol=1e-4)


def test_a_bad_option_is_named(shell, files):
    shell.fails(f"{FIT} --related orders.csv", "NAME=FILE")
    shell.fails(f"{FIT} --related orders=orders.csv,on=buyer", "orders.csv has no column 'buyer'")
    shell.fails(f"{FIT} {JOIN} {JOIN}", "a name of its own")
    shell.fails(f"{FIT} {JOIN},delay=soon", "delay 'soon'")
