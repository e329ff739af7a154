"""The kernel sums Σᵢ wᵢ k(‖x − xᵢ‖ / h) behind a kernel density estimate.

`dispatch` chooses the method. Every approximation gives a bound on its error at each query, and
the queries at which that exceeds the tolerance are summed again exactly.
"""
