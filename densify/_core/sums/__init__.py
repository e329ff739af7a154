"""Sums of windows, Σᵢ wᵢ k(‖x − xᵢ‖ / h), by whichever path is quickest and provably close."""
