"""Default models against default CatBoost, on many tables."""
