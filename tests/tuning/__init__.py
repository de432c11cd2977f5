"""Tools, the built-in tuner and its records."""
