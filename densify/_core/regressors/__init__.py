"""One regressor a file, and the stage that gives any of them a predictive distribution."""
