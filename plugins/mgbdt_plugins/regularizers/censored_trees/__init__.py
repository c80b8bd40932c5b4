"""How `CensoredRegressor` grows trees on censored rows, corrects them, and learns their errors."""
