"""SCS, OSQP, ECOS and Clarabel, through cvxpy."""
