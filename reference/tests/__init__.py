"""The checks at a size for CI: `GOALSUM=target/debug/goalsum python -m pytest reference`."""
