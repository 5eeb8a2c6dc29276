"""Utilities for all other packages: errors, files, arrays, limits and vectors."""
