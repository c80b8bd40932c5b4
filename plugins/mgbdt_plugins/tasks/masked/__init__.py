"""Predict each cell from the rest of its row, to fill missing values and to find anomalies."""
