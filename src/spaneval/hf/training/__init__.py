"""Training a token classifier: tokenising its data, and scoring it in the Trainer."""
