"""The fitters of Saragih's thesis: iterative-discriminative (ID) cascades, and generative baselines."""
