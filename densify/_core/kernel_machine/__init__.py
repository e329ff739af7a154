"""A weighted sum of windows, f_c(x) = Σᵢ αᵢc φ(‖x − xᵢ‖), with the weights and the metric learned.

`model.py` is the way in. docs/kernel-machine.md has the formulas.
"""
