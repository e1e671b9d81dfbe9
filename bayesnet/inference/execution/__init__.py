"""Running a plan with NumPy."""
