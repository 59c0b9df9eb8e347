"""goalsum beside its peers, in one run: `python -m reference.peers`."""
