"""goalsum's method in plain PyTorch, and the checks and benchmarks that stand on it.

Nothing here shares code with the engine. Run the commands from the repository's root, as
`python -m reference.parity`; docs/reference.md lists them.
"""
