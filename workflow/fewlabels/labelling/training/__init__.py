"""From resolved labels to a fitted model."""
