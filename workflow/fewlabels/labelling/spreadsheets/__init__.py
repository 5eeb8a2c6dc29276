"""Writing batches and predictions, and turning the cells that users change into events."""
