"""The one solver for quadratic programs on the simplex, and the projection onto it."""
