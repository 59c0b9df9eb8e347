"""BART as transformers runs it, beside `goalsum ask` and `goalsum train --meetings`."""
