"""Plans as lists of products for the Numba kernels, and when to make them."""
