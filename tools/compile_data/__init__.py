"""Compiles data/*.toml to C++. `schema` declares the tables, and `__main__` runs the stages."""
