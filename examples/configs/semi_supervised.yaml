# Rows with an empty target are the unlabelled ones.
estimator: semi_supervised_classifier
neighbours: 10
random_state: 0
