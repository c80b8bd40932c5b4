"""scikit-learn estimators. This file imports none of them, so that serving stays light."""
